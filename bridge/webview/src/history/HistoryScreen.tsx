import { CircleAlert, Download, Pencil, Trash2, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { exportChat } from "../chat/actions";
import { useTranslate } from "../i18n";
import type { Summary } from "../protocol.generated";
import { request } from "../session/requests";
import { useQuery } from "../session/useQuery";
import { endEdit, startEdit, useEdit } from "../state/edits";
import { attempt, toast } from "../state/feedback";
import { getState, tabOf, updateTab, useStore } from "../state/store";
import { forget, openConversation } from "../tabs/actions";
import { IconButton } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { Screen } from "../ui/Screen";
import { TextEditor } from "../ui/TextEditor";
import { ImportOffer } from "./ImportOffer";
import { Marked } from "./Marked";
import { PAGE, Pager } from "./Pager";
import { Trash } from "./Trash";
import { SummaryLine } from "./SummaryLine";
import "./history.css";

function Entry({ summary, query, refresh }: { summary: Summary; query: string; refresh: () => void }) {
  const t = useTranslate();
  const { id: conversationId, title } = summary;
  const subject = { conversationId, kind: "title", id: conversationId } as const;
  const renaming = useEdit(subject);

  async function rename(title: string) {
    await request({ type: "updateConversation", conversationId, title });
    updateTab(tabOf(getState(), conversationId)?.key, { title });
    endEdit(subject);
    refresh();
  }
  async function remove() {
    await request({ type: "deleteConversation", conversationId });
    forget(conversationId);
    refresh();
    const restore = () => attempt(request({ type: "restoreConversation", conversationId }).then(refresh));
    toast({ text: t("deleted", { title }), action: { label: t("undo"), run: restore } });
  }

  return (
    <li className="row">
      {renaming ? (
        <TextEditor
          label={t("title")}
          edit={renaming}
          action={t("save")}
          submit={(text) => attempt(rename(text.trim()))}
          cancel={() => endEdit(subject)}
        />
      ) : (
        <>
          <button className="entry grow" title={title} onClick={() => openConversation(conversationId, title)}>
            <span className="truncate">
              <Marked text={title || t("untitled")} query={query} />
            </span>
            {summary.excerpt && (
              <span className="excerpt small">
                <Marked text={summary.excerpt} query={query} />
              </span>
            )}
            <SummaryLine summary={summary} />
          </button>
          <span className="entry-actions row">
            <IconButton icon={Pencil} label={t("rename")} onClick={() => startEdit(subject, title)} />
            <IconButton
              icon={Download}
              label={t("exportMarkdown")}
              onClick={() => exportChat(conversationId, "markdown")}
            />
            <IconButton icon={Trash2} label={t("delete")} onClick={() => attempt(remove())} />
          </span>
        </>
      )}
    </li>
  );
}

function Chats({ revision, refresh }: { revision: number; refresh: () => void }) {
  const t = useTranslate();
  const [query, setQuery] = useState("");
  const [offset, setOffset] = useState(0);
  const importable = useStore((state) => state.runtime?.importable ?? 0);
  const { answer, error, stale } = useQuery(
    { type: "getHistory", query, offset, limit: PAGE },
    { delayMs: query ? 150 : 0, revision: `${revision} ${importable}` },
  );
  const total = answer?.total ?? 0;
  // The last entry of the last page has been deleted.
  if (!stale && offset > 0 && offset >= total) setOffset(offset - PAGE);

  return (
    <>
      <input
        type="search"
        className="field"
        aria-label={t("searchHistory")}
        placeholder={t("searchHistory")}
        autoFocus
        value={query}
        onChange={(event) => {
          setQuery(event.target.value);
          setOffset(0);
        }}
      />
      <ImportOffer />
      {error && (
        <Callout role="alert" icon={CircleAlert} tone="danger">
          {error}
        </Callout>
      )}
      {answer?.problems?.map((problem) => (
        <Callout key={problem} icon={TriangleAlert} tone="warning">
          <strong>{t("historyProblem")}</strong>
          <span className="prose">{problem}</span>
        </Callout>
      ))}
      {answer && total === 0 && <p className="muted">{t(query.trim() ? "noMatches" : "noHistory")}</p>}
      <ul className="entries" aria-label={t("history")}>
        {answer?.conversations.map((summary) => (
          <Entry key={summary.id} summary={summary} query={query} refresh={refresh} />
        ))}
      </ul>
      <Pager offset={offset} total={total} go={setOffset} />
    </>
  );
}

export function HistoryScreen() {
  const t = useTranslate();
  const [view, setView] = useState<"history" | "trash">("history");
  // Counted here, since the Undo of a deletion can be clicked in either view.
  const [edits, setEdits] = useState(0);
  const List = view === "trash" ? Trash : Chats;
  return (
    <Screen title={t("history")}>
      <div className="history-views">
        {(["history", "trash"] as const).map((each) => (
          <button
            key={each}
            className={each === view ? "" : "muted"}
            aria-pressed={each === view}
            onClick={() => setView(each)}
          >
            {t(each === "trash" ? "trash" : "storedChats")}
          </button>
        ))}
      </div>
      <List revision={edits} refresh={() => setEdits((count) => count + 1)} />
    </Screen>
  );
}
