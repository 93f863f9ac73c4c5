// How a changed file is shown, both in the card under an answer and in the review.

import { FileMinus, FilePen, FilePlus, Redo2, Undo2 } from "lucide-react";
import { useTranslate } from "../i18n";
import type { LineDiff, NetChange } from "../protocol.generated";
import { IconButton } from "../ui/buttons";
import { readablePath } from "../ui/controls";
import { Size } from "./Size";

export type ChangeState = NetChange["state"];

const KIND_ICONS = { created: FilePlus, modified: FilePen, deleted: FileMinus };

export const canRevert = (state: ChangeState) => state !== "reverted";
export const canBringBack = (state: ChangeState) => state === "reverted" || state === "partly";

export function FileName({ path, kind, state }: Pick<NetChange, "path" | "kind" | "state">) {
  const t = useTranslate();
  const Icon = KIND_ICONS[kind];
  return (
    <>
      <Icon className="muted" role="img" aria-hidden={false} aria-label={t(`change.${kind}`)} />
      <span className="truncate file-name" data-state={state}>
        <bdi>{readablePath(path)}</bdi>
      </span>
    </>
  );
}

export function Counts({ diffs }: { diffs: LineDiff[] }) {
  if (diffs.length === 0) return null;
  // A diff that was stored as text is counted only as far as it goes.
  const atLeast = diffs.some(({ cut, newLength }) => cut && newLength === undefined) ? "…" : "";
  const count = (kind: "added" | "removed") => diffs.reduce((sum, diff) => sum + diff[kind], 0) + atLeast;
  return <Size added={count("added")} removed={count("removed")} />;
}

export function StateChip({ state }: { state: ChangeState }) {
  const t = useTranslate();
  if (!state || state === "applied") return null;
  return <span className="state-chip truncate">{t(`review.state.${state}`)}</span>;
}

export function FileUndoButtons({ state, undo }: { state: ChangeState; undo: (redo: boolean) => void }) {
  const t = useTranslate();
  return (
    <>
      {canBringBack(state) && (
        <IconButton icon={Redo2} data-key="b" label={t("review.bringBackFile")} onClick={() => undo(true)} />
      )}
      {canRevert(state) && (
        <IconButton icon={Undo2} data-key="r" label={t("review.revertFile")} onClick={() => undo(false)} />
      )}
    </>
  );
}
