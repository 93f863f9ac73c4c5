import { Info, RotateCcw } from "lucide-react";
import { ChangedFiles } from "../changes/ChangedFiles";
import { useLanguage, useTranslate, wordNotice } from "../i18n";
import type { Message } from "../protocol.generated";
import { useChat, useStore, type Tab } from "../state/store";
import { CopyButton, IconButton } from "../ui/buttons";
import { retry, turnOf } from "./actions";
import { AnswerBody } from "./AnswerBody";
import { ContextList } from "./ContextList";
import { Outcome } from "./Outcome";
import { segmentsOf } from "./segments";
import { StartPlan } from "./StartPlan";
import { TurnUsage } from "./Usage";

function Progress({ tab, quiet }: { tab: Tab; quiet: boolean }) {
  const t = useTranslate();
  const phase = useChat(tab, (chat) => chat.phase);
  const name = phase?.phase ?? "working";
  const connected = useStore((state) => state.connection === "open");
  // What waits for a person or a lock is docked above the composer.
  const shown = connected && (name === "working" ? !quiet : name !== "waiting_user" && name !== "waiting_lock");
  return (
    <p className="progress row small muted" role="status">
      {shown && <span className="spinner" />}
      {shown && <span className="prose">{[t(`phase.${name}`), phase?.detail].filter(Boolean).join(" · ")}</span>}
    </p>
  );
}

function Footer({ tab, message }: { tab: Tab; message: Message }) {
  const t = useTranslate();
  const busy = useChat(tab, (chat) => !!chat.running);
  const turn = turnOf(tab, message);
  return (
    <footer className="row">
      {message.content && <CopyButton text={message.content} label={t("copyAnswer")} />}
      {turn && <IconButton icon={RotateCcw} label={t("retry")} disabled={busy} onClick={() => void retry(tab, turn)} />}
      {message.usage && <TurnUsage usage={message.usage} />}
    </footer>
  );
}

export function Answer({ tab, message, latest }: { tab: Tab; message: Message; latest: boolean }) {
  const t = useTranslate();
  const language = useLanguage();
  const status = message.generationStatus ?? (message.role === "error" ? "error" : "completed");
  const running = status === "running";
  const working = !!useChat(tab, (chat) => running && !chat.phase);
  const segments = segmentsOf(message);
  const last = segments.at(-1);
  return (
    <article
      className="answer stack"
      aria-label={t("answer")}
      aria-busy={running}
      data-status={status}
      data-latest={latest}
    >
      {!!message.context?.length && <ContextList items={message.context} />}
      <AnswerBody turn={turnOf(tab, message)} message={message} segments={segments} working={working} />
      {message.notices?.map((notice, index) => (
        <p key={index} className="notice small muted">
          <Info /> {wordNotice(notice, language)}
        </p>
      ))}
      {running ? (
        <Progress tab={tab} quiet={!!last && !("text" in last) && !("call" in last && last.call.result)} />
      ) : (
        <>
          {status !== "completed" && <Outcome tab={tab} message={message} latest={latest} />}
          {latest && message.planned && status === "completed" && message.content && tab.conversationId && (
            <StartPlan tab={tab} conversationId={tab.conversationId} />
          )}
          <ChangedFiles tab={tab} message={message} />
          <Footer tab={tab} message={message} />
        </>
      )}
    </article>
  );
}
