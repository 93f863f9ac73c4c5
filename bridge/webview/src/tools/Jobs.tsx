import { CircleStop } from "lucide-react";
import { useTranslate } from "../i18n";
import { tell } from "../session/requests";
import { useStore, type Tab } from "../state/store";
import { IconButton } from "../ui/buttons";
import { revealControls } from "../ui/controls";
import { Elapsed } from "../ui/time";

/** This chat's background jobs, and those of chats that have been closed, which would otherwise run unseen. */
export function Jobs({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const tabs = useStore((state) => state.tabs);
  const shownElsewhere = (id: string) => tabs.some((other) => other !== tab && other.conversationId === id);
  const jobs = useStore((state) => state.jobs).filter((job) => job.running && !shownElsewhere(job.conversationId));
  if (jobs.length === 0) return null;
  return (
    <ul className="card small" aria-label={t("jobs")}>
      {jobs.map(({ id, command, startedAt }) => (
        <li key={id} className="card-head">
          <span className="spinner" title={t("jobs")} />
          <code className="grow truncate" title={command}>
            {revealControls(command)}
          </code>
          <Elapsed since={startedAt} />
          <IconButton icon={CircleStop} label={t("stopJob")} onClick={() => tell({ type: "stopJob", jobId: id })} />
        </li>
      ))}
    </ul>
  );
}
