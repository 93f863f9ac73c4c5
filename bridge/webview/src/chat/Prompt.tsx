import { CornerDownRight, FoldVertical, GitFork, Pencil, Play } from "lucide-react";
import { Chips } from "../composer/Chips";
import { useTranslate } from "../i18n";
import type { Message } from "../protocol.generated";
import { endEdit, startEdit, useEdit } from "../state/edits";
import { useChat, type Tab } from "../state/store";
import { CopyButton, IconButton } from "../ui/buttons";
import { TextEditor } from "../ui/TextEditor";
import { fork, retry, turnOf } from "./actions";

const TASK_ICONS = { guide: <CornerDownRight />, continue: <Play />, compact: <FoldVertical /> };

export function Prompt({ tab, message }: { tab: Tab; message: Message }) {
  const t = useTranslate();
  const busy = useChat(tab, (chat) => !!chat.running);
  const { task, content, attachments } = message;
  const turn = turnOf(tab, message);
  const subject = { conversationId: tab.conversationId ?? "", kind: "prompt", id: message.id } as const;
  const edit = useEdit(subject);
  const stopEditing = () => endEdit(subject);
  return (
    <article className="prompt" aria-label={t("prompt")}>
      {task && (
        <p className="row small muted">
          {TASK_ICONS[task]} {t(`task.${task}`)}
        </p>
      )}
      {edit && turn ? (
        <TextEditor
          label={t("editPrompt")}
          edit={edit}
          action={t("resend")}
          cancel={stopEditing}
          submit={(text) => void retry(tab, turn, text).then((sent) => sent && stopEditing())}
        />
      ) : (
        (!task || task === "guide") && (
          <div className="bubble stack">
            <p className="prose">{content}</p>
            {attachments && <Chips attachments={attachments} />}
            <div className="prompt-actions popup row">
              <CopyButton text={content} label={t("copyPrompt")} />
              {turn && (
                <IconButton
                  icon={Pencil}
                  label={t("editPrompt")}
                  disabled={busy}
                  onClick={() => startEdit(subject, content)}
                />
              )}
              {turn && (
                <IconButton icon={GitFork} label={t("forkHere")} onClick={() => fork(turn.conversationId, message)} />
              )}
            </div>
          </div>
        )
      )}
    </article>
  );
}
