import { Brain, Hand, Wrench } from "lucide-react";
import { memo, useState } from "react";
import { shallow } from "zustand/shallow";
import { useTranslate } from "../i18n";
import { Markdown } from "../markdown/Markdown";
import { describeCall } from "../tools/describe";
import { LiveOutput, ToolCard } from "../tools/ToolCard";
import { Disclosure } from "../ui/buttons";
import { isCall, type Step } from "./segments";

interface Props {
  steps: Step[];
  /** Whether the turn is at work on this block now. */
  live: boolean;
}

export const ActivityBlock = memo(
  function ActivityBlock({ steps, live }: Props) {
    const t = useTranslate();
    const [open, setOpen] = useState(false);
    const calls = steps.filter(isCall);
    const asking = calls.find(({ status }) => status === "awaiting_confirmation");
    const active = asking ?? calls.find(({ status }) => status === "pending" || status === "running");
    // Beside the name of a call that is under way, a count would read as that call's outcome.
    const counted = active ? [] : calls;
    const failed = counted.filter(({ status }) => status === "error").length;
    const rejected = counted.filter(({ status }) => status === "rejected").length;

    const shown = active ?? (calls.length === 1 ? calls[0] : undefined);
    const summary =
      live && !active
        ? t("thinking")
        : shown
          ? describeCall(shown, t).summary
          : calls.length > 0
            ? t("usedTools", { n: calls.length })
            : t("thought");
    const icon = asking ? (
      <Hand className="warning" />
    ) : live ? (
      <span className="spinner" />
    ) : calls.length > 0 ? (
      <Wrench />
    ) : (
      <Brain />
    );

    return (
      <div className="activity small" role="group" aria-label={t("activity")}>
        <Disclosure className="muted" open={open} setOpen={setOpen}>
          {icon}
          <span className="truncate">{summary}</span>
          {failed > 0 && <span className="danger count">{t("failedCalls", { n: failed })}</span>}
          {rejected > 0 && <span className="count">{t("rejectedCalls", { n: rejected })}</span>}
        </Disclosure>
        {open ? (
          <div className="steps stack">
            {steps.map((step, index) =>
              isCall(step) ? (
                <ToolCard key={index} call={step} />
              ) : (
                <div key={index} className="muted">
                  <Markdown text={step.content} growing={live && index === steps.length - 1} />
                </div>
              ),
            )}
          </div>
        ) : (
          active?.output && (
            <div className="card">
              <LiveOutput output={active.output} />
            </div>
          )
        )}
      </div>
    );
  },
  (before, after) => before.live === after.live && shallow(before.steps, after.steps),
);
