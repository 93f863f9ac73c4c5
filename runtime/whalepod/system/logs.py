"""Structured logs of what a runtime does. They hold ids, names and counts, never a prompt or a result."""

import logging

from whalepod_protocol import events as ev

log = logging.getLogger("whalepod")
_event_log = logging.getLogger("whalepod.events")


class EventLog:
    def __init__(self) -> None:
        self._request_ids: dict[str, str] = {}

    def hear(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta) or not _event_log.isEnabledFor(logging.INFO):
            return
        facts: dict[str, object]
        match event:
            case ev.GenerationAccepted():
                self._request_ids[event.generation_id] = event.client_request_id
                facts = {"model": event.settings.model, "mode": event.settings.mode}
            case ev.PhaseChanged():
                facts = {"phase": event.phase}
            case ev.ToolCallResult():
                facts = {"tool": event.tool_name[:128], "status": event.status}
            case ev.UsageReported():
                facts = {
                    "purpose": event.purpose,
                    "input": event.usage.input_tokens,
                    "output": event.usage.output_tokens,
                }
            case ev.StreamDone():
                facts = {"status": event.status, "saved": event.saved}
            case ev.StreamError():
                facts = {"code": event.code, "saved": event.saved}
            case _:
                return
        ids = {
            "conversationId": event.conversation_id,
            "generationId": event.generation_id,
            "clientRequestId": self._request_ids.get(event.generation_id),
        }
        _event_log.info(event.type, extra={"facts": ids | facts})
        if isinstance(event, ev.Terminal):
            self._request_ids.pop(event.generation_id, None)
