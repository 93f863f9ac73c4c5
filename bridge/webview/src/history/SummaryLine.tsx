import { useTranslate } from "../i18n";
import { useFormat } from "../i18n/format";
import type { Summary } from "../protocol.generated";
import { statusOf } from "../state/status";
import { useStore } from "../state/store";
import { StatusIcon } from "../tabs/StatusIcon";

/** What stands under a conversation's title in a list: its status, its workspace and its age. */
export function SummaryLine({ summary }: { summary: Summary }) {
  const t = useTranslate();
  const format = useFormat();
  const status = useStore((state) => statusOf(state, { conversationId: summary.id }));
  const parts = [status !== "idle" && t(`state.${status}`), summary.workspaceName, format.ago(summary.updatedAt)];
  const text = parts.filter(Boolean).join(" · ");
  return (
    <span className="summary-line row small muted" title={text}>
      {status !== "idle" && <StatusIcon status={status} />}
      <span className="truncate">{text}</span>
    </span>
  );
}
