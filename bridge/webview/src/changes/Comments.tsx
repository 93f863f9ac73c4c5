import { MessageSquare, Send, X } from "lucide-react";
import { useState } from "react";
import { useTranslate } from "../i18n";
import type { LineComment, Tab } from "../state/store";
import { Button, Disclosure, IconButton } from "../ui/buttons";
import { readablePath } from "../ui/controls";
import { editingKeys } from "../ui/keys";
import { sendComments, setComment, useNotes, written } from "./notes";

/** Under its line. Each keystroke is kept, so there is nothing to save. */
export function CommentBox({ tab, comment }: { tab: Tab; comment: LineComment }) {
  const t = useTranslate();
  const leave = () =>
    document.activeElement?.closest(".comment")?.previousElementSibling?.querySelector("button")?.focus();
  return (
    <div className="comment">
      <MessageSquare />
      <textarea
        className="grow"
        aria-label={t("review.comment")}
        placeholder={t("review.commentHint")}
        rows={1}
        autoFocus={!comment.text}
        value={comment.text}
        onChange={({ target }) => setComment(tab, comment, target.value)}
        onBlur={() => comment.text.trim() || setComment(tab, comment, undefined)}
        onKeyDown={editingKeys(leave, leave)}
      />
      <IconButton icon={X} label={t("review.removeComment")} onClick={() => setComment(tab, comment, undefined)} />
    </div>
  );
}

/** Lists them all, since a comment's line may be on another page, or have changed. */
export function CommentsBar({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const comments = written(useNotes(tab).comments);
  const [open, setOpen] = useState(false);
  if (comments.length === 0) return null;
  return (
    <div className="comments-bar popup small stack">
      {open && (
        <ul>
          {comments.map((comment, index) => (
            <li key={index} className="row">
              <span className="grow prose">
                <code className="muted">{`${readablePath(comment.path)}:${comment.line}`}</code> {comment.text}
              </span>
              <IconButton
                icon={X}
                label={t("review.removeComment")}
                onClick={() => setComment(tab, comment, undefined)}
              />
            </li>
          ))}
        </ul>
      )}
      <div className="buttons">
        <Disclosure open={open} setOpen={setOpen}>
          {t("review.comments", { n: comments.length })}
        </Disclosure>
        <Button primary icon={Send} onClick={() => sendComments(tab)}>
          {t("review.send")}
        </Button>
      </div>
    </div>
  );
}
