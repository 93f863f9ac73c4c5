import { Check, Redo2, Undo2 } from "lucide-react";
import { Fragment, useState, type MouseEvent } from "react";
import { useTranslate } from "../i18n";
import type { NetChange } from "../protocol.generated";
import type { Tab } from "../state/store";
import { Button, Disclosure, IconButton } from "../ui/buttons";
import { CommentBox } from "./Comments";
import { DiffRow, OpenDiffButton } from "./Diff";
import { isAt, placeOf, setComment, setKept, unitsOf, useNotes } from "./notes";
import type { FileOnPage, Piece } from "./pages";
import { Counts, FileName, FileUndoButtons, StateChip } from "./parts";
import type { Part } from "./undo";

/** The diff of a file that is cut this early was left out of a long list, and can be had by itself. */
const SHORT_OF_FULL = 30_000;

export interface Handlers {
  /** Without it, nothing can be reverted. */
  undo?: (redo: boolean, part: Part) => void;
  fetchDiff?: (path: string) => void;
}

function Lines({ tab, path, piece }: { tab: Tab; path: string; piece: Piece }) {
  const t = useTranslate();
  const comments = useNotes(tab).comments.filter((comment) => comment.path === path);
  return (
    <div className="pane diff mono">
      {piece.lines.map((line, index) => {
        const place = placeOf(path, line);
        const comment = comments.find((each) => isAt(each, place));
        const write = ({ currentTarget }: MouseEvent) =>
          comment
            ? currentTarget.parentElement?.nextElementSibling?.querySelector("textarea")?.focus()
            : setComment(tab, place, "");
        return (
          <Fragment key={index}>
            <DiffRow line={line} path={path}>
              <button
                className="gutter"
                tabIndex={-1}
                aria-label={t("review.commentOn", { line: place.line })}
                onClick={write}
              />
            </DiffRow>
            {comment && <CommentBox tab={tab} comment={comment} />}
          </Fragment>
        );
      })}
    </div>
  );
}

function Hunk({ tab, file, piece, undo }: { tab: Tab; file: NetChange; piece: Piece } & Handlers) {
  const t = useTranslate();
  const { path } = file;
  const hunk = file.hunks?.[piece.index];
  const state = hunk?.state ?? file.state;
  const kept = useNotes(tab).kept.includes(hunk?.id ?? "") && state !== "reverted";
  const numbers = (kind: string) => piece.lines.flatMap((line) => (line.kind === kind ? line.number! : []));
  const changed = [numbers("added"), numbers("removed"), numbers("same")].find((each) => each.length > 0)!;
  const [from, to] = [changed[0]!, changed.at(-1)!];
  const title = from === to ? t("review.line", { line: from }) : t("review.lines", { from, to });
  const reverted = state === "reverted";
  return (
    <div
      className="hunk"
      role="group"
      aria-label={title}
      tabIndex={0}
      data-stop
      data-state={state}
      data-whole={hunk ? undefined : ""}
    >
      {(hunk || file.lines!.hunks.length > 1) && (
        <div className="card-head">
          <span className="grow truncate muted">{title}</span>
          {hunk && <StateChip state={state} />}
          {hunk && !reverted && (
            <Button icon={Check} data-key="y" aria-pressed={kept} onClick={() => setKept(tab, [hunk.id], !kept)}>
              <span>{t(kept ? "review.kept" : "review.keep")}</span>
            </Button>
          )}
          {hunk && undo && state !== "superseded" && (
            <Button
              icon={reverted ? Redo2 : Undo2}
              data-key={reverted ? "b" : "r"}
              onClick={() => undo(reverted, { paths: [path], hunks: [hunk.id] })}
            >
              <span>{t(reverted ? "review.bringBack" : "review.revert")}</span>
            </Button>
          )}
        </div>
      )}
      {!kept && <Lines tab={tab} path={path} piece={piece} />}
    </div>
  );
}

export function ReviewedFile({
  tab,
  shown: { file, pieces, ends },
  undo,
  fetchDiff,
}: { tab: Tab; shown: FileOnPage } & Handlers) {
  const t = useTranslate();
  const { path, state, lines, basis } = file;
  const keptIds = useNotes(tab).kept;
  const standing = unitsOf(file).flatMap((unit) => (unit.state === "reverted" ? [] : unit.id));
  const kept = standing.length > 0 && standing.every((id) => keptIds.includes(id));
  const [chosen, setOpen] = useState<boolean>();
  const open = chosen ?? !(kept && !file.hunks?.length);
  const fetchable = fetchDiff && lines?.cut && JSON.stringify(lines).length < SHORT_OF_FULL;
  return (
    <section className="review-file card small" aria-label={path}>
      <div className="card-head" tabIndex={-1} data-stop>
        <Disclosure className="grow" open={open} setOpen={setOpen} title={path}>
          <FileName {...file} />
        </Disclosure>
        <StateChip state={state} />
        <Counts diffs={lines ? [lines] : []} />
        {basis !== "edits" && <OpenDiffButton path={path} diff={lines} />}
        {standing.length > 0 && (
          <IconButton
            icon={Check}
            data-key="y"
            label={t("review.keepFile")}
            aria-pressed={kept}
            onClick={() => {
              setKept(tab, standing, !kept);
              setOpen(undefined);
            }}
          />
        )}
        {undo && <FileUndoButtons state={state} undo={(redo) => undo(redo, { paths: [path] })} />}
      </div>
      {open && (
        <>
          {file.byCommand && <p className="remark muted">{t("changedByCommand")}</p>}
          {basis && basis !== "net" && <p className="remark muted">{t(`review.basis.${basis}`)}</p>}
          {!lines && <p className="remark muted">{t("noDiff")}</p>}
          {pieces.map((piece) => (
            <Hunk key={piece.index} tab={tab} file={file} piece={piece} undo={undo} />
          ))}
          {ends && lines?.cut && (
            <p className="remark muted">
              {fetchable ? (
                <button className="link" onClick={() => fetchDiff(path)}>
                  {t("review.showDiff")}
                </button>
              ) : (
                `⋯ ${t("diffCut")}`
              )}
            </p>
          )}
        </>
      )}
    </section>
  );
}
