"""What each request does, in terms of the Python API."""

import base64
from typing import Any, assert_never

import trio
from attrs import astuple

from whalepod import Chat, Decision, InvalidInput, Runtime, Seen
from whalepod.ports import ImportNote
from whalepod_protocol import replies
from whalepod_protocol import requests as rq
from whalepod_protocol.checkouts import MergeReport
from whalepod_protocol.replies import Answer, Done
from whalepod_protocol.workspace import UndoReport

from .interests import Interests

_SLOW = (
    rq.GetHistory
    | rq.WatchStatus
    | rq.MarkRead
    | rq.UndoGeneration
    | rq.UndoConversation
    | rq.GetChanges
    | rq.GetCheckout
    | rq.MergeConversation
    | rq.UndoMerge
    | rq.UpdateCheckout
    | rq.DiscardCheckout
    | rq.ForkConversation
    | rq.DeleteConversation
    | rq.GetTrash
    | rq.EraseConversation
    | rq.EmptyTrash
    | rq.GetDroppedChanges
    | rq.ExportConversation
    | rq.ImportHistory
    | rq.CompletePath
    | rq.GetSkills
    | rq.AttachFile
    | rq.GetImage
    | rq.StopJob
    | rq.SetApiKey
    | rq.GetSettings
)


class Answers:
    def __init__(self, runtime: Runtime, interests: Interests) -> None:
        self._runtime, self._interests = runtime, interests

    def is_slow(self, request: rq.ClientMessage) -> bool:
        """Whether it is answered beside the requests that follow it, rather than ahead of them."""
        if isinstance(request, rq.SendMessage):
            # These take a step of their own first, during which a later prompt could overtake.
            return not request.attachments and request.output_schema is None
        if isinstance(request, rq.NewConversation):
            return self._runtime.settings.isolated if request.isolated is None else request.isolated
        return isinstance(request, _SLOW)

    async def to(self, request: rq.ClientMessage) -> Answer:
        """Whatever shows state is taken after the last wait, so that events follow it with no gap."""
        runtime, interests = self._runtime, self._interests
        match request:
            case rq.SendMessage():
                return await self._send(request)
            case rq.SteerGeneration(request_id, text, conversation_id, source, attachments):
                chat = runtime.chat(conversation_id)
                return await self._submit(
                    chat, request_id, text, attachments=attachments, task="guide", source=source
                )
            case rq.ContinueGeneration(request_id, conversation_id, source):
                chat = runtime.chat(conversation_id)
                return await self._submit(chat, request_id, task="continue", source=source)
            case rq.RetryGeneration(request_id, conversation_id, generation_id, text, ids):
                seen = interests.seen if ids is None else Seen(set(ids))
                chat = runtime.chat(conversation_id)
                return await self._submit(chat, request_id, text or "", replacing=generation_id, seen=seen)
            case rq.CompactConversation(request_id, conversation_id):
                return await self._submit(runtime.chat(conversation_id), request_id, task="compact")
            case rq.EditQueued(conversation_id, request_id, text):
                await runtime.chat(conversation_id).edit_queued(request_id, text)
            case rq.RemoveQueued(conversation_id, request_id):
                await runtime.chat(conversation_id).edit_queued(request_id, None)
            case rq.HoldQueued(conversation_id, request_ids, held):
                await runtime.chat(conversation_id).hold_queued(request_ids, held)
            case rq.ResumeQueue(conversation_id):
                await interests.follow(conversation_id).resume_queue()

            case rq.CancelGeneration(conversation_id, generation_id, subagent_id):
                stopped = await runtime.chat(conversation_id).stop(generation_id, subagent_id)
                return replies.CancelGenerationResult("accepted" if stopped else "stale")
            case rq.ExecuteToolCall(generation_id, call_id, action, always, note, scope):
                await interests.chat_running(generation_id).decide(
                    generation_id, call_id, Decision(action == "execute", always, note, scope)
                )
                return replies.ToolCallActionAccepted(generation_id, call_id)
            case rq.AnswerSpendingLimit(generation_id, proceed):
                await interests.chat_running(generation_id).answer_spending_limit(generation_id, proceed)
            case rq.GetGenerationSnapshot():
                return interests.snapshot(await runtime.recover())
            case rq.WatchActivity():
                interests.topics |= {"activity", "jobs", "endings"}
                return await interests.state("activity")
            case rq.WatchStatus():
                interests.topics |= {"statuses", "jobs", "endings"}
                return replies.Statuses(await runtime.statuses())
            case rq.MarkRead(conversation_id):
                await runtime.chat(conversation_id).mark_read()

            case rq.NewConversation(private, isolated):
                return await self._load(await runtime.new_conversation(private=private, isolated=isolated))
            case rq.LoadConversation(conversation_id, before):
                return await self._load(runtime.chat(conversation_id), before)
            case rq.ForkConversation(conversation_id, generation_id):
                return await self._load(await runtime.chat(conversation_id).fork(generation_id))
            case rq.GetHistory(query, offset, limit):
                summaries, problems = await runtime.history(query)
                return replies.History(summaries[max(offset, 0) :][:limit], len(summaries), tuple(problems))
            case rq.UpdateConversation(conversation_id, title, choices, rebind):
                chat = runtime.chat(conversation_id)
                if title is not None:
                    await chat.rename(title)
                if choices is not None:
                    await chat.choose(choices)
                if rebind:
                    await chat.rebind()
            case rq.DeleteConversation(conversation_id):
                await runtime.chat(conversation_id).delete()
            case rq.RestoreConversation(conversation_id):
                await runtime.chat(conversation_id).restore()
            case rq.GetTrash():
                return replies.TrashListed(await runtime.trash())
            case rq.EraseConversation(conversation_id):
                await runtime.erase(conversation_id)
            case rq.EmptyTrash():
                await runtime.empty_trash()
            case rq.GetDroppedChanges(conversation_id):
                return replies.DroppedChanges(await runtime.chat(conversation_id).dropped_changes())
            case rq.ExportConversation(conversation_id, format):
                return replies.ConversationExported(*await runtime.chat(conversation_id).export(format))
            case rq.ImportHistory():
                return _imported(*await runtime.import_history())

            case rq.UndoGeneration(conversation_id, generation_id, preview, redo, paths, hunks):
                undo = runtime.chat(conversation_id).undo
                report = await undo(generation_id, preview=preview, redo=redo, paths=paths, hunks=hunks)
                return _undone(report)
            case rq.UndoConversation(conversation_id, preview, redo, paths, hunks):
                undo_all = runtime.chat(conversation_id).undo_all
                return _undone(await undo_all(preview=preview, redo=redo, paths=paths, hunks=hunks))
            case rq.GetChanges(conversation_id, generation_id, paths, diffs):
                chat = runtime.chat(conversation_id)
                return replies.Changes(await chat.changes(generation_id, paths=paths, diffs=diffs))
            case rq.CheckIsolation():
                await runtime.check_isolation()
            case rq.GetCheckout(conversation_id):
                view = await runtime.chat(conversation_id).checkout()
                return replies.Checkout(view.folders, view.changes, view.message, view.missing)
            case rq.MergeConversation(conversation_id, commit, check, message):
                chat = interests.follow(conversation_id)
                return _merged(await chat.merge(commit=commit, check=check, message=message))
            case rq.UndoMerge(conversation_id, merge_id, revert):
                return _merged(await interests.follow(conversation_id).undo_merge(merge_id, revert=revert))
            case rq.UpdateCheckout(conversation_id, resolve):
                return _merged(await interests.follow(conversation_id).update_checkout(resolve=resolve))
            case rq.DiscardCheckout(conversation_id):
                await runtime.chat(conversation_id).discard_checkout()
            case rq.CompletePath(prefix, conversation_id):
                owner = runtime if conversation_id is None else runtime.chat(conversation_id)
                return replies.PathCompletions(await owner.complete_path(prefix))
            case rq.GetSkills(conversation_id):
                owner = runtime if conversation_id is None else runtime.chat(conversation_id)
                return replies.Skills(await owner.skills())
            case rq.AttachFile(name, data, private):
                content = await trio.to_thread.run_sync(_from_base64, data)
                return replies.FileAttached(await runtime.attach(name, content, private=private))
            case rq.CheckAttachments(attachments):
                return replies.AttachmentsChecked(runtime.lost_attachments(attachments))
            case rq.GetImage(image_id):
                media_type, content = await runtime.image(image_id)
                return replies.Image(image_id, media_type, base64.b64encode(content).decode())
            case rq.StopJob(job_id):
                await runtime.stop_job(job_id)

            case rq.GetSettings():
                return await interests.state("settings")
            case rq.UpdateSettings(changes):
                await runtime.save_settings(changes)
                return await interests.state("settings")
            case rq.SetApiKey(key):
                await runtime.set_key(key)
                return await interests.state("settings")
            case rq.GetRules() | rq.RevokeRule():
                owner = runtime.chat(request.conversation_id) if request.conversation_id else runtime
                if isinstance(request, rq.RevokeRule):
                    await owner.revoke_rule(request.id)
                return replies.Rules(await owner.rules())
            case rq.GetStatistics():
                return replies.Statistics(runtime.statistics())
            case rq.InitializeProtocol():
                raise InvalidInput("The protocol is initialised by the session.")
            case _:
                assert_never(request)
        return Done()

    async def _send(self, request: rq.SendMessage) -> Answer:
        runtime, request_id = self._runtime, request.client_request_id
        if request.conversation_id:
            chat = runtime.chat(request.conversation_id)
        else:
            chat = runtime.chat_started_by(request_id, request.text, isolated=request.isolated)
        return await self._submit(
            chat,
            request_id,
            request.text,
            attachments=request.attachments,
            max_rounds=request.max_rounds,
            output_schema=request.output_schema,
            choices=request.choices,
        )

    async def _submit(self, chat: Chat, request_id: str, text: str = "", **fields: Any) -> Answer:
        if not request_id:
            raise InvalidInput("clientRequestId is empty.")
        self._interests.follow(chat.id)
        return replies.MessageQueued(request_id, chat.id, await chat.enqueue(request_id, text, **fields))

    async def _load(self, chat: Chat, before: int | None = None) -> Answer:
        view = await chat.view(before)
        self._interests.note_loaded(view.conversation)
        return replies.ConversationLoaded(*view)


def _undone(report: UndoReport) -> replies.UndoResult:
    return replies.UndoResult(report.reverted, report.conflicts, report.by_command, report.note)


def _merged(report: MergeReport) -> replies.MergeResult:
    return replies.MergeResult(*astuple(report, recurse=False))


def _imported(count: int, told: list[str]) -> replies.Imported:
    notes = (replies.ImportedSetting(n.code, n.value, str(n)) for n in told if isinstance(n, ImportNote))
    return replies.Imported(count, [each for each in told if not isinstance(each, ImportNote)], tuple(notes))


def _from_base64(data: str) -> bytes:
    try:
        return base64.b64decode(data, validate=True)
    except ValueError:
        raise InvalidInput("The file's data is not base64.") from None
