import { ArchiveRestore, CircleAlert } from "lucide-react";
import { useState } from "react";
import { useTranslate } from "../i18n";
import { useFormat } from "../i18n/format";
import type { Trashed } from "../protocol.generated";
import { request } from "../session/requests";
import { useQuery } from "../session/useQuery";
import { attempt, confirm, retract, toast } from "../state/feedback";
import { openConversation } from "../tabs/actions";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { PAGE, Pager } from "./Pager";

function Entry({ entry, refresh }: { entry: Trashed; refresh: () => void }) {
  const t = useTranslate();
  const format = useFormat();
  const { id: conversationId, workspaceName } = entry.conversation;
  const title = entry.conversation.title || t("untitled");
  const when = t(entry.rewoundFrom ? "rewoundAgo" : "trashedAgo", { ago: format.ago(entry.trashedAt) });

  async function restore() {
    await request({ type: "restoreConversation", conversationId });
    const open = { label: t("open"), run: () => openConversation(conversationId, title) };
    retract(t("deleted", { title }));
    toast({ text: t("restoredChat", { title }), action: open });
  }
  async function erase() {
    if (await confirm({ title: t("eraseTitle", { title }), text: t("eraseText"), agree: t("erase") }))
      await request({ type: "eraseConversation", conversationId });
  }
  return (
    <li className="trashed row">
      <div className="entry" title={title}>
        <span className="truncate">{title}</span>
        <span className="small muted">{[when, workspaceName].filter(Boolean).join(" · ")}</span>
      </div>
      <div className="buttons">
        <Button icon={ArchiveRestore} onClick={() => attempt(restore().finally(refresh))}>
          {t("restoreChat")}
        </Button>
        <Button onClick={() => attempt(erase().finally(refresh))}>{t("erase")}</Button>
      </div>
    </li>
  );
}

export function Trash({ revision, refresh }: { revision: number; refresh: () => void }) {
  const t = useTranslate();
  const [offset, setOffset] = useState(0);
  const { answer, error } = useQuery({ type: "getTrash" }, { revision });
  const entries = answer?.entries ?? [];
  const n = entries.length;
  if (offset > 0 && offset >= n) setOffset(offset - PAGE);

  async function empty() {
    if (await confirm({ title: t("emptyTrashTitle", { n }), text: t("eraseText"), agree: t("erase") }))
      await request({ type: "emptyTrash" });
  }
  return (
    <>
      <p className="small muted">{t("trashHint")}</p>
      {error && (
        <Callout role="alert" icon={CircleAlert} tone="danger">
          {error}
        </Callout>
      )}
      {answer && n === 0 && <p className="muted">{t("trashEmpty")}</p>}
      <ul className="entries" aria-label={t("trash")}>
        {entries.slice(offset, offset + PAGE).map((entry) => (
          <Entry key={entry.conversation.id} entry={entry} refresh={refresh} />
        ))}
      </ul>
      <Pager offset={offset} total={n} go={setOffset} />
      {n > 0 && (
        <div className="buttons">
          <Button onClick={() => attempt(empty().finally(refresh))}>{t("emptyTrash")}</Button>
        </div>
      )}
    </>
  );
}
