import { GitBranch, HatGlasses, X } from "lucide-react";
import { memo, useEffect, useRef } from "react";
import { Size } from "../changes/Size";
import { useTranslate } from "../i18n";
import { attempt } from "../state/feedback";
import { isAtWork, isUnread, statusOf, waitingToMerge } from "../state/status";
import { isSending, useStore, type Tab } from "../state/store";
import { IconButton } from "../ui/buttons";
import { moveFocus } from "../ui/keys";
import { closeTab, select, titleOf } from "./actions";
import { StatusIcon } from "./StatusIcon";
import "./tabs.css";

const TabView = memo(function TabView({ tab, selected }: { tab: Tab; selected: boolean }) {
  const t = useTranslate();
  const known = useStore((state) => statusOf(state, tab));
  const inSight = useStore((state) => selected && state.screen === "chat");
  const summary = useStore((state) => state.summaries[tab.conversationId ?? ""]);
  const size = waitingToMerge(summary);
  // The mark is about to be cleared, and would only flash.
  const state = inSight && isUnread(known) ? "idle" : known;
  // A chat that is at work stays in sight.
  const closable = useStore((state) => !isAtWork(known) && !isSending(state, tab));
  const close = () => closable && attempt(closeTab(tab));
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (selected) element.current?.scrollIntoView({ block: "nearest" });
  }, [selected]);

  const status = state === "idle" ? "" : t(`state.${state}`);
  const name = [
    titleOf(tab),
    status,
    size && `${t("merge.unmergedFiles", { n: size.files })} +${size.added} −${size.removed}`,
  ]
    .filter(Boolean)
    .join(" · ");
  const Kind = tab.private ? HatGlasses : summary?.unmerged && GitBranch;
  return (
    <div ref={element} className="tab" role="presentation">
      <button
        role="tab"
        aria-label={name}
        aria-selected={selected}
        aria-keyshortcuts={closable ? "Delete" : undefined}
        title={name}
        data-state={state}
        tabIndex={selected ? 0 : -1}
        onClick={() => select(tab)}
        onAuxClick={(event) => event.button === 1 && close()}
        onKeyDown={(event) => event.key === "Delete" && close()}
      >
        {state === "idle" && Kind ? <Kind className="muted" /> : <StatusIcon status={state} />}
        <span className="truncate">{titleOf(tab)} </span>
        {status && <span className="status truncate">{status}</span>}
        {size && <Size {...size} />}
      </button>
      {/* A tab list may hold only tabs. Without a pointer, Delete closes one. */}
      {closable && <IconButton aria-hidden icon={X} label={t("closeChat")} tabIndex={-1} onClick={close} />}
    </div>
  );
});

export function Tabs() {
  const t = useTranslate();
  const tabs = useStore((state) => state.tabs);
  const stale = useStore((state) => state.connection !== "open");
  const currentKey = useStore((state) => state.currentKey);
  return (
    <nav className="tab-rail">
      <div
        className="tabs"
        role="tablist"
        data-stale={stale}
        aria-label={t("chats")}
        onKeyDown={(event) => moveFocus(event, "tab")?.click()}
      >
        {tabs.map((tab) => (
          <TabView key={tab.key} tab={tab} selected={tab.key === currentKey} />
        ))}
      </div>
    </nav>
  );
}
