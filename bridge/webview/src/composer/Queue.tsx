import { CirclePause, Clock, Pencil, Play, X } from "lucide-react";
import { useShallow } from "zustand/react/shallow";
import { useTranslate } from "../i18n";
import type { Prompt } from "../protocol.generated";
import { tell } from "../session/requests";
import { useEdit } from "../state/edits";
import { attempt } from "../state/feedback";
import { useChat, useStore, type Tab } from "../state/store";
import { Button, IconButton } from "../ui/buttons";
import { TextEditor } from "../ui/TextEditor";
import { useLasting } from "../ui/time";
import { Chips } from "./Chips";
import { textOf } from "./outbox";
import { endQueueEdit, startQueueEdit } from "./queueEdits";

function Queued({ conversationId, prompt, mixed }: { conversationId: string; prompt: Prompt; mixed: boolean }) {
  const t = useTranslate();
  const subject = { conversationId, kind: "queued", id: prompt.clientRequestId } as const;
  const edit = useEdit(subject);
  const { task, text, attachments } = prompt;
  const which = { conversationId, clientRequestId: prompt.clientRequestId };
  const typed = !task || task === "guide";
  const end = (text?: string) => attempt(endQueueEdit(subject, text));
  return (
    <li className="card-head">
      {edit ? (
        <TextEditor label={t("editQueued")} edit={edit} action={t("save")} submit={end} cancel={() => end()} />
      ) : (
        <>
          <span className="grow truncate" title={text}>
            {typed ? text : t(`task.${task}`)}
          </span>
          {mixed && prompt.held && <CirclePause className="warning" role="img" aria-label={t("heldDraft")} />}
          {!!attachments?.length && <Chips attachments={attachments} />}
          {typed && (
            <IconButton icon={Pencil} label={t("editQueued")} onClick={() => attempt(startQueueEdit(subject, text))} />
          )}
          <IconButton
            icon={X}
            label={t("removeQueued")}
            onClick={() => tell({ type: "removeQueuedMessage", ...which })}
          />
        </>
      )}
    </li>
  );
}

/** Prompts that have not started: stored ones, which may be held back, and those not yet acknowledged. */
export function Queue({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const queue = useChat(tab, (chat) => chat.queue) ?? [];
  const stored = new Set(queue.map((prompt) => prompt.clientRequestId));
  const outbox = useStore(useShallow((state) => state.outbox.filter(({ tabKey }) => tabKey === tab.key)));
  const unsent = outbox.filter(({ request }) => !stored.has(request.clientRequestId));
  const held = queue.filter((prompt) => prompt.held).length;
  const count = queue.length + unsent.length;
  const { conversationId = "" } = tab;
  const editing = useStore((state) =>
    state.edits.some((edit) => edit.kind === "queued" && edit.conversationId === conversationId),
  );
  const editedElsewhere = !editing && queue.some((prompt) => prompt.editing && !prompt.held);
  const counts = [held > 0 && t("heldCount", { n: held }), count > held && t("queuedCount", { n: count - held })];
  const heading = editing
    ? t("waitingForEdit")
    : editedElsewhere
      ? t("waitingForOtherEdit")
      : counts.filter(Boolean).join(" · ");
  // Every prompt passes through here, most within a few milliseconds.
  if (!useLasting(count > 0, 200)) return null;
  return (
    <section className="queue card small" aria-label={t("queuedPrompts")}>
      <div className="card-head muted">
        {held || editing || editedElsewhere ? <CirclePause className="warning" /> : <Clock />}
        <span className="grow">{heading}</span>
        {(held > 0 || editedElsewhere) && !editing && (
          <Button icon={Play} onClick={() => tell({ type: "resumeQueue", conversationId })}>
            {t("sendHeld")}
          </Button>
        )}
      </div>
      <ul>
        {queue.map((prompt) => (
          <Queued key={prompt.clientRequestId} conversationId={conversationId} prompt={prompt} mixed={held < count} />
        ))}
        {unsent.map((outgoing) => (
          <li key={outgoing.request.clientRequestId} className="card-head">
            <span className="grow truncate">{textOf(outgoing)}</span>
            <span className="unsent muted">{t("sending")}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
