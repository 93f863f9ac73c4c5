import { GitCompareArrows } from "lucide-react";
import { memo, type ReactNode } from "react";
import { host } from "../host";
import { useTranslate } from "../i18n";
import { Highlighted } from "../markdown/Highlighted";
import type { LineDiff } from "../protocol.generated";
import { IconButton } from "../ui/buttons";
import { revealControls } from "../ui/controls";
import { diffLines, type DiffLine } from "./diffLines";
import "./changes.css";

const MOST_HIGHLIGHTED_LINES = 400;
const TAGS = { added: "ins", removed: "del", same: "span", gap: "span" } as const;

/** Its file's `path` chooses the colours. */
export function DiffRow({ line, path, children }: { line: DiffLine; path: string; children?: ReactNode }) {
  const { kind, text, number } = line;
  const Tag = TAGS[kind];
  return (
    <Tag className={kind} data-number={number}>
      {children}
      <Highlighted code={revealControls(text)} language={kind === "gap" ? "" : path.split(".").at(-1)!} />
    </Tag>
  );
}

export const Diff = memo(function Diff({ path, diff }: { path: string; diff: LineDiff }) {
  const t = useTranslate();
  const lines = diffLines(diff);
  return (
    <div className="pane diff mono">
      {lines.map((line, index) => (
        <DiffRow key={index} line={line} path={lines.length <= MOST_HIGHLIGHTED_LINES ? path : ""} />
      ))}
      {diff.cut && <span className="gap">⋯ {t("diffCut")}</span>}
    </div>
  );
});

/** Opens the editor's own diff view, where there is one. */
export function OpenDiffButton({ path, diff }: { path: string; diff?: LineDiff }) {
  const t = useTranslate();
  if (!host.editor || !diff) return null;
  return (
    <IconButton
      icon={GitCompareArrows}
      label={t("openDiff")}
      onClick={() => host.editor?.({ type: "vscode/openDiff", path, diff })}
    />
  );
}
