import { HatGlasses } from "lucide-react";
import { ImportOffer } from "../history/ImportOffer";
import { SummaryLine } from "../history/SummaryLine";
import { useTranslate } from "../i18n";
import { Isolate } from "../merging/Isolate";
import { useQuery } from "../session/useQuery";
import { KeyForm } from "../settings/KeyForm";
import { useStore, type Tab } from "../state/store";
import { openConversation } from "../tabs/actions";

function Recent() {
  const t = useTranslate();
  const importable = useStore((state) => state.runtime?.importable);
  // A chat that another process starts is listed only once its first turn has ended.
  const heardOf = useStore((state) => {
    const listed = Object.values(state.summaries).filter(({ status }) => status !== "elsewhere");
    return `${listed.length} ${listed.reduce((latest, { updatedAt }) => Math.max(latest, updatedAt), 0)}`;
  });
  const recent = useQuery({ type: "getHistory", limit: 4 }, { revision: `${importable} ${heardOf}` }).answer
    ?.conversations;
  if (!recent?.length) return null;
  return (
    <nav className="recent" aria-label={t("recent")}>
      <h2 className="small muted">{t("recent")}</h2>
      {recent.map((summary) => (
        <button key={summary.id} className="entry" onClick={() => openConversation(summary.id, summary.title)}>
          <span className="truncate">{summary.title || t("untitled")}</span>
          <SummaryLine summary={summary} />
        </button>
      ))}
    </nav>
  );
}

export function Welcome({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const key = useStore((state) => state.runtime?.key);
  const needsKey = key?.source === "none";
  const [title, text] = needsKey
    ? (["firstRunTitle", "firstRunText"] as const)
    : tab.private
      ? (["privateChat", "privateText"] as const)
      : (["welcomeTitle", "welcomeText"] as const);
  return (
    <div className="welcome column">
      <div className="stack">
        <div className="greeting stack">
          {tab.private ? <HatGlasses className="logo-sized muted" /> : <span className="logo logo-sized" />}
          <h1>{t(title)}</h1>
          <p className="muted">{t(text)}</p>
        </div>
        {needsKey && <KeyForm />}
        {key?.source === "memory" && (
          <p className="greeting small warning">{t("key.memory", { masked: key.masked ?? "" })}</p>
        )}
        {!needsKey && !tab.private && !tab.conversationId && <Isolate tab={tab} />}
        {!tab.private && <ImportOffer />}
        {!tab.private && <Recent />}
      </div>
    </div>
  );
}
