"""The invariants, checked at every event. It keeps a picture of its own, as a client would."""

import contextlib
from collections import Counter

import trio

from whalepod_protocol import events as ev

CAP_CHANGE_SECONDS = 1
"""A slot that was granted just before the cap fell may still be taken up."""


class Judge:
    def __init__(self):
        self.breaches, self.trace = [], []
        self.running = {}
        """Generation by conversation, as published in this life."""
        self.ended, self.pictures, self.questions = {}, {}, []
        self.acknowledged, self.withdrawn = set(), set()
        self.trash = {}
        """By entry: its turns."""
        self.agreed = {}
        """By a retry's request: the turns that its sender had seen."""
        self.mutations, self.merges, self.moves_during_checks = Counter(), 0, 0
        self._rewound = {}
        self._calls, self._last_begun, self._answered = {}, {}, set()
        self.overlaps = self.questions_at_once = 0
        self._asking, self._phases = {}, {}
        self.subagents, self._readers = {}, set()
        """By generation: the ids of those that run."""
        self.subagents_at_once = 0
        self._caps, self._mutating, self._ran = [], set(), set()

    def check(self, holds, what):
        # Noted rather than raised, or the actors' crash guards would swallow it.
        if not holds:
            self.breaches.append(f"at {trio.current_time():.3f}: {what}")

    def set_cap(self, cap):
        self._caps.append((trio.current_time(), cap))

    @contextlib.contextmanager
    def mutating(self, binding):
        place = binding.checkout or binding.uri
        self.check(place not in self._mutating, "two mutations overlap")
        self._mutating.add(place)
        try:
            yield
        finally:
            self._mutating.discard(place)
            self.mutations[place] += 1

    @contextlib.contextmanager
    def calling(self, generation_id, serial, effect):
        """Serials rise in the order in which the model made the calls."""
        running = self._calls.setdefault(generation_id, {})
        self.overlaps += bool(running)
        self.check(
            not running or "change" not in (effect, *running.values()), "a change overlaps a call of its turn"
        )
        latest, latest_change = self._last_begun.get(generation_id, (-1, -1))
        self.check(serial > (latest if effect == "change" else latest_change), "a call overtook a change")
        self._last_begun[generation_id] = max(latest, serial), serial if effect == "change" else latest_change
        running[serial] = effect
        try:
            yield
        finally:
            del running[serial]

    def check_results_order(self, entries):
        asked = [call.id for entry in entries for call in entry.calls]
        answered = [entry.call_id for entry in entries if entry.role == "tool"]
        self.check(asked == answered, "results are out of order")

    def starting(self, serial, synced, subagent_id):
        if subagent_id:
            synced = [
                r.event for r in synced if isinstance(r, ev.SubagentEvent) and r.subagent_id == subagent_id
            ]
        self.check(serial not in self._ran, "a mutation ran twice")
        self._ran.add(serial)
        last = next(
            (r for r in reversed(synced) if isinstance(r, ev.ToolCallMoved | ev.ToolCallResult)), None
        )
        self.check(
            last is not None and last.status == "running", "a mutation started before its intent was stored"
        )

    def hear(self, event, synced):
        self.trace.append((trio.current_time(), event.type, event.conversation_id))
        if rewound := self._rewound.pop(event.conversation_id, None):
            self._check_rewind(rewound, event)
        match event:
            case ev.GenerationAccepted():
                self.check(event.conversation_id not in self.running, "two runs in one conversation")
                self.running[event.conversation_id] = event.generation_id
                self._check_cap()
                self.pictures[event.generation_id] = {}
            case ev.StreamDone() | ev.StreamError():
                self.check(event.generation_id not in self.ended, "a second outcome")
                self.check(
                    not event.saved or event in synced, "an outcome was published before it was stored"
                )
                self.ended[event.generation_id] = event
                left = self.subagents.pop(event.generation_id, None)
                self.check(not (left and event.saved), "a subagent outlived its turn")
                if self.running.get(event.conversation_id) == event.generation_id:
                    del self.running[event.conversation_id]
            case ev.ConversationRewound():
                self._rewound[event.conversation_id] = event
            case ev.UndoChanged():
                pass
            case ev.GenerationEvent():
                self.check(event.generation_id not in self.ended, f"{event.type} after the outcome")
                if isinstance(event, ev.SubagentEvent):
                    self._hear_subagent(event.subagent_id, event.event)
                else:
                    self._draw(event, event.generation_id)
                    self._follow_questions(event)

    def _hear_subagent(self, subagent_id, event):
        key, running = (event.generation_id, subagent_id), self.subagents.setdefault(event.generation_id, [])
        if isinstance(event, ev.GenerationAccepted):
            self.pictures[key] = {}
            running.append(subagent_id)
            if event.prompt.content == "reads":
                self._readers.add(key)
            # The first runs on its parent's slot, which may be from before the cap fell.
            if len(running) > 1:
                self.subagents_at_once += 1
                self._check_cap()
            return
        self.check(subagent_id in running, "a subagent spoke after its outcome")
        if isinstance(event, ev.Terminal):
            running[:] = [each for each in running if each != subagent_id]
        elif not isinstance(event, ev.ConfirmationRequired | ev.PhaseChanged):
            self._draw(event, key)
            self._follow_questions(event)

    def may_change(self, generation_id, subagent_id):
        self.check((generation_id, subagent_id) not in self._readers, "a subagent without `write` changed")

    def _check_cap(self):
        runs = sum(max(1, len(self.subagents.get(each, ()))) for each in self.running.values())
        self.check(runs <= self._cap(), "more runs than the cap")

    def _follow_questions(self, event):
        asking = self._asking.setdefault(event.generation_id, set())
        match event:
            case ev.ConfirmationRequired():
                self.questions_at_once += bool(asking)
                asking.add(event.tool_calls[0].id)
            case ev.ToolCallMoved() | ev.ToolCallResult():
                asking.discard(event.tool_call_id)
            case ev.PhaseChanged():
                self._phases[event.generation_id] = event.phase
        if asking:
            self.check(self._phases.get(event.generation_id) == "waiting_user", "the phase hides a question")

    def _check_rewind(self, rewound, next_event):
        starts = isinstance(next_event, ev.GenerationAccepted)
        self.check(starts, "turns were dropped before their retry started")
        kept = self.trash.get(rewound.trash_id, [])
        self.check(rewound.generation_id in kept, "dropped turns are not in the trash")
        if starts and rewound.generation_id in kept:
            later = kept[kept.index(rewound.generation_id) + 1 :]
            self.check(set(later) <= self.agreed[next_event.client_request_id], "an unseen turn was dropped")

    def _cap(self):
        since = trio.current_time() - CAP_CHANGE_SECONDS
        ends = [at for at, _ in self._caps[1:]] + [float("inf")]
        return max(cap for (_, cap), end in zip(self._caps, ends, strict=True) if end >= since)

    def _draw(self, event, key):
        picture = self.pictures.get(key, {})
        match event:
            case ev.Delta():
                picture[event.event_id] = picture.get(event.event_id, "") + event.content
            case ev.Reset():
                for event_id in event.event_ids:
                    del picture[event_id]
            case ev.ToolGroupAdded():
                picture[event.event.id] = dict.fromkeys(event.event.tool_call_ids)
            case ev.ToolCallResult():
                self.check((key, event.tool_call_id) not in self._answered, "a second result for one call")
                self._answered.add((key, event.tool_call_id))
                if picture:
                    group = next(each for each in reversed(picture.values()) if isinstance(each, dict))
                    group[event.tool_call_id] = event.status
            case ev.ConfirmationRequired() | ev.PhaseChanged(spent_usd=float()):
                self.questions.append(event)

    def forget_pictures(self, conversation_id=None):
        """After a crash, a client loads the conversation again."""
        for each, generation_id in self.running.items():
            if conversation_id in (None, each):
                self.pictures.pop(generation_id, None)

    def compare(self, conversation, copies):
        """With what was restored from the store and from its trash, at the end."""
        kept = [m.client_request_id for m in conversation.messages if m.role == "user"]
        kept += [prompt.client_request_id for prompt in conversation.queue]
        owed = {request for each, request in self.acknowledged if each == conversation.id} - self.withdrawn
        restorable = {message.client_request_id for copy in copies for message in copy.messages}
        self.check(owed <= {*kept, *restorable}, "an acknowledged prompt is lost")
        kept += [turn.client_request_id for turn in conversation.dropped]
        self.check(len(kept) == len(set(kept)), "a prompt ran twice")
        for answer in conversation.messages[1::2]:
            self.check(answer.generation_status != "running", "a turn was left running")
            for subagent in answer.subagents:
                self.check(subagent.generation_status != "running", "a subagent was left running")
            terminal = self.ended.get(answer.generation_id)
            if terminal and terminal.saved:
                self.check(
                    answer.generation_status == getattr(terminal, "status", "error"),
                    "the stored outcome differs",
                )
                live = self.pictures.get(answer.generation_id)
                self.check(
                    live is None or list(live.items()) == _picture_of(answer), "the restored timeline differs"
                )
                for subagent in answer.subagents if live else ():
                    drawn = self.pictures[answer.generation_id, subagent.id]
                    self.check(list(drawn.items()) == _picture_of(subagent), "a subagent's timeline differs")


def _picture_of(answer):
    statuses = {(call.round, call.tool_call_id): call.status for call in answer.tool_calls}
    return [
        (
            e.id,
            {each: statuses[e.round, each] for each in e.tool_call_ids}
            if e.type == "tool-group"
            else e.content,
        )
        for e in answer.timeline
    ]
