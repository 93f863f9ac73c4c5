import { FileDiff, Redo2, Undo2 } from "lucide-react";
import { memo, useState } from "react";
import { turnOf } from "../chat/actions";
import { useTranslate } from "../i18n";
import type { FileChange, Message } from "../protocol.generated";
import { setState, type Scope, type Tab } from "../state/store";
import { Button, Disclosure } from "../ui/buttons";
import { Diff, OpenDiffButton } from "./Diff";
import { canBringBack, canRevert, Counts, FileName, FileUndoButtons, StateChip, type ChangeState } from "./parts";
import { undo, useChanges, useUndoUnderWay } from "./undo";
import { UndoWait } from "./UndoWait";

const FILES_A_PAGE = 8;

export const changesOf = (message: Message) => message.toolCalls.flatMap((call) => call.changes ?? []);

interface FileProps {
  turn: Scope;
  path: string;
  changes: FileChange[];
  state: ChangeState;
  /** Whether the runtime has said how much of it is undone. */
  known: boolean;
}

function ChangedFile({ turn, path, changes, state, known }: FileProps) {
  const t = useTranslate();
  const diffs = changes.flatMap(({ lines }) => lines ?? []);
  const [open, setOpen] = useState(false);
  const kind = changes.at(-1)?.kind === "deleted" ? "deleted" : changes[0]?.kind === "created" ? "created" : "modified";
  return (
    <li>
      <div className="card-head">
        <Disclosure className="grow" open={open} setOpen={setOpen} title={path}>
          <FileName path={path} kind={kind} state={state} />
        </Disclosure>
        <StateChip state={state} />
        <Counts diffs={diffs} />
        {diffs.length === 1 && <OpenDiffButton path={path} diff={diffs[0]} />}
        {known && <FileUndoButtons state={state} undo={(redo) => undo(turn, redo, { paths: [path] })} />}
      </div>
      {open &&
        changes.map(({ lines: diff, byCommand }, index) => (
          <div key={index} className="one-change">
            {diff ? (
              <Diff path={path} diff={diff} />
            ) : (
              <p className="pane muted">{t(byCommand ? "changedByCommand" : "noDiff")}</p>
            )}
            {diffs.length > 1 && <OpenDiffButton path={path} diff={diff} />}
          </div>
        ))}
    </li>
  );
}

function Card({ turn, message }: { turn: Scope; message: Message }) {
  const t = useTranslate();
  const [shown, setShown] = useState(FILES_A_PAGE);
  const busy = useUndoUnderWay(turn)?.generationId === turn.generationId;
  const net = useChanges(turn, { diffs: false }).files;
  const recorded = Map.groupBy(changesOf(message), ({ path }) => path);
  const assumed: ChangeState = message.undone ? "reverted" : "applied";
  const states = new Map<string, ChangeState>(net?.map(({ path, state }) => [path, state]));
  // A file that the turn left as it found it is not among the net changes.
  const files = [...recorded].flatMap(([path, changes]) =>
    net && !states.has(path) ? [] : { path, changes, state: states.get(path) ?? assumed },
  );
  if (files.length === 0) return null;
  const revertible = files.some(({ state }) => canRevert(state));
  const restorable = files.some(({ state }) => canBringBack(state));
  const review = () => setState({ screen: "changes", reviewing: turn });
  const title = !restorable ? "filesChanged" : revertible ? "filesPartlyUndone" : "filesUndone";
  return (
    <div className="changed card small" role="group" aria-label={t("changedFiles")}>
      <div className="card-head">
        <strong className="grow truncate">{t(title, { n: files.length })}</strong>
        <Button icon={FileDiff} onClick={review}>
          {t("review")}
        </Button>
        {restorable && revertible && (
          <Button icon={Redo2} aria-busy={busy} onClick={() => undo(turn, true)}>
            {t("redo")}
          </Button>
        )}
        <Button icon={revertible ? Undo2 : Redo2} aria-busy={busy} onClick={() => undo(turn, !revertible)}>
          {t(revertible ? "undo" : "redo")}
        </Button>
      </div>
      <UndoWait scope={turn} />
      <ul>
        {files.slice(0, shown).map((file) => (
          <ChangedFile key={file.path} turn={turn} known={!!net} {...file} />
        ))}
      </ul>
      {files.length > shown && (
        <button
          className="card-head link"
          onClick={() => (shown > FILES_A_PAGE ? review() : setShown(FILES_A_PAGE ** 2))}
        >
          {t("showMore")}
        </button>
      )}
    </div>
  );
}

export const ChangedFiles = memo(function ChangedFiles({ tab, message }: { tab: Tab; message: Message }) {
  const turn = turnOf(tab, message);
  return turn && changesOf(message).length > 0 ? <Card turn={turn} message={message} /> : null;
});
