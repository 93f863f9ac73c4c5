import { FileMinus, FilePen, FilePlus, Redo2, Undo2 } from "lucide-react";
import { memo, useState } from "react";
import { turnOf } from "../chat/actions";
import { useTranslate } from "../i18n";
import type { FileChange, Message } from "../protocol.generated";
import { attempt } from "../state/feedback";
import type { Tab } from "../state/store";
import { Button, Disclosure } from "../ui/buttons";
import { Diff, OpenDiffButton } from "./Diff";
import { undo } from "./undo";

const KIND_ICONS = { created: FilePlus, modified: FilePen, deleted: FileMinus };
const FILES_A_PAGE = 8;

export const changesOf = (message: Message) => message.toolCalls.flatMap((call) => call.changes ?? []);

function ChangedFile({ path, changes, expanded }: { path: string; changes: FileChange[]; expanded: boolean }) {
  const t = useTranslate();
  const diffs = changes.flatMap(({ lines }) => lines ?? []);
  const [open, setOpen] = useState(expanded && diffs.length > 0);
  // A diff that was stored as text is counted only as far as it goes.
  const atLeast = diffs.some(({ cut, newLength }) => cut && newLength === undefined) ? "…" : "";
  const count = (kind: "added" | "removed") => diffs.reduce((sum, diff) => sum + diff[kind], 0) + atLeast;
  const kind = changes.at(-1)?.kind === "deleted" ? "deleted" : changes[0]?.kind === "created" ? "created" : "modified";
  const Icon = KIND_ICONS[kind];
  return (
    <li>
      <div className="card-head">
        <Disclosure className="grow" open={open} setOpen={setOpen} title={path}>
          <Icon className="muted" role="img" aria-hidden={false} aria-label={t(`change.${kind}`)} />
          <span className="truncate">{path.replace(/^\.\//, "")}</span>
        </Disclosure>
        {diffs.length > 0 && (
          <span className="counts mono">
            <span className="success">+{count("added")}</span> <span className="danger">−{count("removed")}</span>
          </span>
        )}
        {diffs.length === 1 && <OpenDiffButton path={path} diff={diffs[0]} />}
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

export const ChangedFiles = memo(function ChangedFiles({
  tab,
  message,
  expanded = false,
}: {
  tab: Tab;
  message: Message;
  expanded?: boolean;
}) {
  const t = useTranslate();
  const [shown, setShown] = useState(FILES_A_PAGE);
  const [working, setWorking] = useState(false);
  const files = [...Map.groupBy(changesOf(message), ({ path }) => path)];
  const turn = turnOf(tab, message);
  const undone = !!message.undone;
  if (files.length === 0) return null;
  function toggle() {
    if (!turn || working) return;
    setWorking(true);
    attempt(undo(turn, undone).finally(() => setWorking(false)));
  }
  return (
    <div className="changed card small" role="group" aria-label={t("changedFiles")} data-undone={undone}>
      <div className="card-head">
        <strong className="grow truncate">{t(undone ? "filesUndone" : "filesChanged", { n: files.length })}</strong>
        {message.generationStatus !== "running" && (
          <Button icon={undone ? Redo2 : Undo2} aria-busy={working} onClick={toggle}>
            {t(undone ? "redo" : "undo")}
          </Button>
        )}
      </div>
      <ul>
        {files.slice(0, shown).map(([path, changes]) => (
          <ChangedFile key={path} path={path} changes={changes} expanded={expanded} />
        ))}
      </ul>
      {files.length > shown && (
        <button className="card-head link" onClick={() => setShown(shown * FILES_A_PAGE)}>
          {t("showMore")}
        </button>
      )}
    </div>
  );
});
