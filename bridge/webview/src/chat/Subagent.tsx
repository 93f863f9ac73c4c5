import { Bot, CircleStop } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useTranslate } from "../i18n";
import type { Message, ToolCall } from "../protocol.generated";
import { tell } from "../session/requests";
import { describeCall } from "../tools/describe";
import { CallStatus } from "../tools/ToolCard";
import { Disclosure, IconButton } from "../ui/buttons";
import type { Turn } from "./actions";
import { TurnUsage } from "./Usage";
import "./subagent.css";

interface Props {
  turn: Turn | undefined;
  call: ToolCall;
  /** Absent until it has a slot. */
  answer: Message | undefined;
  /** Its timeline. */
  children: ReactNode;
}

export function Subagent({ turn, call, answer, children }: Props) {
  const t = useTranslate();
  const [open, setOpen] = useState(false);
  const { subject, summary, prompt } = describeCall(call, t);
  const running = call.status === "running";
  const asking = answer?.toolCalls.find(({ question }) => question);
  const active = asking ?? answer?.toolCalls.find(({ status }) => status === "pending" || status === "running");
  const doing = active ? describeCall(active, t).summary : t(answer ? "thinking" : "subagent.queued");
  const problem = answer ? answer.error : call.status === "error" && call.result;
  const used = call.status === "completed" ? (answer?.toolCalls.length ?? 0) : 0;
  const interrupted = answer?.generationStatus === "interrupted" ? t("interrupted") : undefined;
  const ending = interrupted ?? (used > 1 ? t("usedTools", { n: used }) : t(`call.${call.status}`));
  return (
    <div className="subagent card small" role="group" aria-label={summary} data-status={call.status}>
      <div className="card-head">
        <Disclosure className="grow" open={open} setOpen={setOpen}>
          <Bot className="muted" />
          <span className="truncate">{subject || t("kind.delegate")}</span>
        </Disclosure>
        {running && turn && (
          <IconButton
            icon={CircleStop}
            label={t("subagent.stop")}
            onClick={() => tell({ type: "cancelGeneration", ...turn, subagentId: call.toolCallId })}
          />
        )}
        <CallStatus status={asking?.status ?? (running && !answer ? "pending" : call.status)} label={interrupted} />
      </div>
      {open && (
        <div className="nested stack">
          <p className="task prose muted">{prompt}</p>
          {children}
        </div>
      )}
      {problem && <p className="subagent-line prose danger">{problem}</p>}
      <p className="subagent-line row muted">
        <span className="truncate">{running ? doing : ending}</span>
        {answer?.usage && <TurnUsage usage={answer.usage} />}
      </p>
    </div>
  );
}
