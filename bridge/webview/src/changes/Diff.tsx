import { GitCompareArrows } from "lucide-react";
import { memo } from "react";
import { host } from "../host";
import { useTranslate } from "../i18n";
import { Highlighted } from "../markdown/Highlighted";
import type { LineDiff } from "../protocol.generated";
import { IconButton } from "../ui/buttons";
import { revealControls } from "../ui/controls";
import { diffLines } from "./diffLines";
import "./changes.css";

const MOST_HIGHLIGHTED_LINES = 400;
const TAGS = { added: "ins", removed: "del", same: "span", gap: "span" } as const;

export const Diff = memo(function Diff({ path, diff }: { path: string; diff: LineDiff }) {
  const t = useTranslate();
  const lines = diffLines(diff);
  const language = lines.length <= MOST_HIGHLIGHTED_LINES ? (path.split(".").at(-1) ?? "") : "";
  return (
    <div className="pane diff mono">
      {lines.map(({ kind, text, number }, index) => {
        const Tag = TAGS[kind];
        return (
          <Tag key={index} className={kind} data-number={number}>
            <Highlighted code={revealControls(text)} language={kind === "gap" ? "" : language} />
          </Tag>
        );
      })}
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
