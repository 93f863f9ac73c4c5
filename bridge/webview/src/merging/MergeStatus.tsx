// How a merge stands, or has ended. The chat and the review both show it.

import {
  CircleAlert,
  CircleCheck,
  CircleStop,
  GitMerge,
  GitMergeConflict,
  Undo2,
  X,
  type LucideIcon,
} from "lucide-react";
import { useLayoutEffect, useRef, type ReactNode } from "react";
import { Size } from "../changes/Size";
import { Holder } from "../chat/LockWait";
import { useTranslate } from "../i18n";
import type { MergeProgress, MergeReport } from "../protocol.generated";
import { tell } from "../session/requests";
import { isAtWork, statusOf, waitingToMerge } from "../state/status";
import { showScreen, useChat, useStore, type Tab } from "../state/store";
import { openConversation } from "../tabs/actions";
import { Button, IconButton } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { readablePath, revealControls } from "../ui/controls";
import { askToFixCheck, dismissResult, headlineOf, isUnderWay, undoMerge, update, useMerging } from "./actions";
import "./merging.css";

const MOST_PATHS = 50;

function Paths({ paths = [] }: { paths?: string[] }) {
  if (paths.length === 0) return null;
  return (
    <ul className="merge-paths mono">
      {paths.slice(0, MOST_PATHS).map((path) => (
        <li key={path}>{readablePath(path)}</li>
      ))}
      {paths.length > MOST_PATHS && <li>⋯ +{paths.length - MOST_PATHS}</li>}
    </ul>
  );
}

/** It shows its end, where a test run has its verdict. */
function Output({ text }: { text?: string }) {
  const t = useTranslate();
  const pane = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => void pane.current?.scrollTo(0, pane.current.scrollHeight), [text]);
  if (!text) return null;
  return (
    <pre
      ref={pane}
      className="pane merge-output mono"
      role="log"
      aria-live="off"
      aria-label={t("merge.output")}
      tabIndex={0}
    >
      {revealControls(text)}
    </pre>
  );
}

function Progress({ progress }: { progress?: MergeProgress }) {
  const t = useTranslate();
  if (!progress || progress.phase === "done") return <Callout role="status">{t("merge.working")}</Callout>;
  const { conversationId, mergeId, phase, output, holder } = progress;
  return (
    <Callout role="status">
      <div className="buttons">
        <span className="merge-lead">{t(`merge.phase.${phase}`)}</span>
        {phase !== "landing" && (
          <Button onClick={() => tell({ type: "cancelGeneration", conversationId, generationId: mergeId })}>
            {t("cancel")}
          </Button>
        )}
      </div>
      {holder && <Holder holder={holder} />}
      <Output text={output} />
    </Callout>
  );
}

interface EndingProps {
  id: string;
  icon: LucideIcon;
  tone?: "success" | "warning" | "danger";
  headline: string;
  children?: ReactNode;
}

function Ending({ id, icon, tone, headline, children }: EndingProps) {
  const t = useTranslate();
  return (
    <Callout role={tone === "warning" || tone === "danger" ? "alert" : "status"} icon={icon} tone={tone}>
      <div className="merge-headline">
        <IconButton icon={X} label={t("dismiss")} onClick={() => dismissResult(id)} />
        {headline}
      </div>
      {children}
    </Callout>
  );
}

function NextToMerge({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const workspaceUri = useChat(tab, (chat) => chat.workspaceUri);
  const next = useStore(({ tabs, summaries }) =>
    tabs
      .map(({ conversationId = "" }) => summaries[conversationId])
      .find((each) => each?.id !== tab.conversationId && each?.workspaceUri === workspaceUri && waitingToMerge(each)),
  );
  if (!next) return null;
  function review() {
    openConversation(next!.id, next!.title);
    showScreen("changes");
  }
  return (
    <Button primary title={next.title} onClick={review}>
      <span className="truncate">{t("merge.next", { title: next.title })}</span>
    </Button>
  );
}

function Resolve({ id }: { id: string }) {
  const t = useTranslate();
  return (
    <Button primary title={t("merge.resolveHint")} onClick={() => void update(id)}>
      {t("merge.resolve")}
    </Button>
  );
}

function Result({ tab, id, report }: { tab: Tab; id: string; report: MergeReport }) {
  const t = useTranslate();
  const { status, obstacle, conflicts, mergeId, note, output, leftBehind = [] } = report;
  const common = { id, headline: headlineOf(report) };
  switch (status) {
    case "merged":
      return (
        <Ending {...common} icon={CircleCheck} tone="success">
          {leftBehind.length > 0 && t("merge.leftBehind")}
          <Paths paths={leftBehind} />
          {report.needsInstall && <strong>{t("merge.needsInstall")}</strong>}
          <div className="buttons">
            <NextToMerge tab={tab} />
            {mergeId && (
              <Button icon={Undo2} onClick={() => undoMerge(id, mergeId)}>
                {t("merge.undo")}
              </Button>
            )}
          </div>
        </Ending>
      );
    case "updated":
    case "undone":
      return <Ending {...common} icon={CircleCheck} tone="success" />;
    case "conflict":
      return (
        <Ending {...common} icon={GitMergeConflict} tone="warning">
          <Paths paths={conflicts} />
          <div className="buttons">{(!obstacle || obstacle === "markers") && <Resolve id={id} />}</div>
        </Ending>
      );
    case "needs_revert":
      return (
        <Ending {...common} icon={CircleAlert} tone="warning">
          <div className="buttons">
            <Button primary onClick={() => undoMerge(id, mergeId, true)}>
              {t("merge.revert")}
            </Button>
          </div>
        </Ending>
      );
    case "check_failed":
    case "commit_failed":
      return (
        <Ending {...common} icon={CircleAlert} tone="danger">
          {note && <span className="prose">{note}</span>}
          <Output text={output} />
          <div className="buttons">
            {status === "check_failed" && output && (
              <Button primary onClick={() => askToFixCheck(tab)}>
                {t("merge.fix")}
              </Button>
            )}
          </div>
        </Ending>
      );
  }
}

/** With `inChat`, work that waits for a merge is pointed out. */
export function MergeStatus({ tab, inChat }: { tab: Tab; inChat?: boolean }) {
  const t = useTranslate();
  const merging = useMerging(tab);
  const checkout = useChat(tab, (chat) => chat.checkout);
  const atWork = useStore((state) => isAtWork(statusOf(state, tab)));
  const { conversationId: id } = tab;
  if (!id || !checkout) return null;
  if (isUnderWay(merging)) return <Progress progress={merging.progress} />;
  const { report, refusal } = merging;
  const marked = !!checkout.conflicts?.length;
  return (
    <>
      {refusal && (
        <Ending
          id={id}
          headline={refusal.text}
          icon={refusal.stopped ? CircleStop : CircleAlert}
          tone={refusal.stopped ? undefined : "danger"}
        />
      )}
      {report && <Result tab={tab} id={id} report={report} />}
      {!atWork && marked && !report && (
        <Callout role="status" icon={GitMergeConflict} tone="warning">
          {t("merge.markersLeft")}
          <Paths paths={checkout.conflicts} />
          <div className="buttons">
            <Resolve id={id} />
          </div>
        </Callout>
      )}
      {inChat && !atWork && !marked && checkout.unmerged.files > 0 && (
        <Callout role="group" aria-label={t("state.ready_to_merge")} icon={GitMerge}>
          <div className="buttons">
            <span className="merge-lead">
              {t("merge.unmergedFiles", { n: checkout.unmerged.files })} <Size {...checkout.unmerged} />
            </span>
            <Button primary={!report} onClick={() => showScreen("changes")}>
              {t("merge.review")}
            </Button>
          </div>
        </Callout>
      )}
    </>
  );
}
