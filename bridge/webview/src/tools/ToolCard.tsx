import { Ban, Check, CircleAlert, CircleStop, Clock, Hand, SquareArrowOutUpRight } from "lucide-react";
import { memo, useState } from "react";
import { Diff, OpenDiffButton } from "../changes/Diff";
import { host } from "../host";
import { useTranslate } from "../i18n";
import { Highlighted } from "../markdown/Highlighted";
import type { ToolCall, ToolStatus } from "../protocol.generated";
import { Disclosure, IconButton } from "../ui/buttons";
import { revealControls } from "../ui/controls";
import { describeCall } from "./describe";
import "./tools.css";

const STATUS_ICONS: Record<ToolStatus, React.ReactNode> = {
  pending: <Clock className="muted" />,
  awaiting_confirmation: <Hand className="warning" />,
  running: <span className="spinner" />,
  completed: <Check className="success" />,
  rejected: <Ban className="muted" />,
  cancelled: <CircleStop className="muted" />,
  error: <CircleAlert className="danger" />,
};

export function CallStatus({ status, label }: { status: ToolStatus; label?: string | undefined }) {
  const t = useTranslate();
  const name = label ?? t(`call.${status}`);
  return (
    <span className="call-status" role="img" aria-label={name} title={name}>
      {STATUS_ICONS[status]}
    </span>
  );
}

export function Command({ command }: { command: string }) {
  return (
    <pre className="pane command">
      <Highlighted code={revealControls(command)} language="bash" />
    </pre>
  );
}

export function LiveOutput({ output }: { output: string }) {
  return (
    <div className="pane tail">
      <pre>{output}</pre>
    </div>
  );
}

export const ToolCard = memo(function ToolCard({ call }: { call: ToolCall }) {
  const t = useTranslate();
  const [chosen, setOpen] = useState<boolean>();
  const { icon: Icon, verb, subject, command, path, details } = describeCall(call, t);
  const { status, output, result } = call;
  const diffs = call.changes?.flatMap(({ path, lines }) => (lines ? { path, diff: lines } : [])) ?? [];
  const open = chosen ?? (!!output || diffs.length > 0 || status === "error");
  return (
    <div className="card" role="group" aria-label={`${verb} ${subject}`} data-status={status}>
      <div className="card-head">
        <Disclosure className="grow" open={open} setOpen={setOpen}>
          <Icon className="muted" />
          <span className="verb">{verb}</span>
          {!(open && command) && <code className="truncate muted">{subject}</code>}
        </Disclosure>
        {call.access && (
          <span className="access small muted" title={t(`accessHint.${call.access}`)}>
            {t(`access.${call.access}`)}
          </span>
        )}
        {host.editor && path && (
          <IconButton
            icon={SquareArrowOutUpRight}
            label={t("openFile")}
            onClick={() => host.editor?.({ type: "vscode/openFile", path })}
          />
        )}
        {diffs.length === 1 && <OpenDiffButton {...diffs[0]!} />}
        <CallStatus status={status} />
      </div>
      {open && (
        <>
          {command && <Command command={command} />}
          {details && <pre className="pane">{details}</pre>}
          {diffs.map(({ path, diff }) => (
            <Diff key={path} path={path} diff={diff} />
          ))}
          {output && <LiveOutput output={output} />}
          {result && diffs.length === 0 && <pre className="pane">{result}</pre>}
        </>
      )}
    </div>
  );
});
