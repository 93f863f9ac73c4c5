import { ChevronLeft, ChevronRight } from "lucide-react";
import { useLayoutEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { useTranslate } from "../i18n";
import type { NetChange } from "../protocol.generated";
import type { Tab } from "../state/store";
import { IconButton } from "../ui/buttons";
import { CommentsBar } from "./Comments";
import { unitsOf, useNotes } from "./notes";
import { pagesOf } from "./pages";
import { Counts } from "./parts";
import { ReviewedFile, type Handlers } from "./ReviewedFile";
import { focusStop, reviewKeys } from "./reviewKeys";
import "./review.css";

const FILES_WITHOUT_FILTER = 8;
const KEYS = [
  ["j k", "review.key.move"],
  ["↓ ↑", "review.key.line"],
  ["y", "review.keep"],
  ["r", "review.revert"],
  ["b", "review.bringBack"],
  ["c", "review.comment"],
] as const;

interface Props extends Handlers {
  /** Comments are sent to its chat. */
  tab: Tab;
  files: NetChange[];
  /** Buttons that act on all the files. */
  actions?: ReactNode;
  notice?: ReactNode;
  /** What to say if there are no files. */
  empty?: string;
}

/** Changes by file and by hunk, wherever they come from. */
export function Review({ tab, files, actions, notice, empty, ...handlers }: Props) {
  const t = useTranslate();
  const root = useRef<HTMLDivElement>(null);
  const [filter, setFilter] = useState("");
  const [turned, setTurned] = useState<{ page: number; focus?: 0 | -1 }>({ page: 0 });
  const pages = useMemo(
    () => pagesOf(files.filter(({ path }) => path.toLowerCase().includes(filter.trim().toLowerCase()))),
    [files, filter],
  );
  const page = Math.min(turned.page, pages.length - 1);
  const units = useMemo(() => files.flatMap(unitsOf), [files]);
  const kept = new Set(useNotes(tab).kept);
  const done = units.filter(({ id, state }) => state === "reverted" || kept.has(id)).length;

  useLayoutEffect(() => {
    if (turned.focus !== undefined) focusStop(root.current, turned.focus);
    // The keys work at once, unless the user is choosing a turn, or opened a menu while the changes loaded.
    else if (!document.activeElement?.matches("select, input, [role=menuitem]"))
      root.current?.focus({ preventScroll: true });
  }, [turned]);

  const turnPage = (by: 1 | -1, focus: 0 | -1) => pages[page + by] && setTurned({ page: page + by, focus });
  return (
    <div
      ref={root}
      className="review stack"
      tabIndex={-1}
      onKeyDown={(event) => reviewKeys(event, (by) => turnPage(by, by === 1 ? 0 : -1))}
    >
      {files.length === 0 ? (
        <p className="muted">{empty ?? t("noChanges")}</p>
      ) : (
        <div className="summary buttons small">
          <strong>{t("filesChanged", { n: files.length })}</strong>
          <Counts diffs={files.flatMap(({ lines }) => lines ?? [])} />
          <span className="progress row muted">
            <progress value={done} max={units.length} aria-hidden />
            {t("review.progress", { done, total: units.length })}
          </span>
          {actions}
        </div>
      )}
      {files.length > FILES_WITHOUT_FILTER && (
        <input
          className="field"
          type="search"
          aria-label={t("review.filter")}
          placeholder={t("review.filter")}
          value={filter}
          onChange={({ target }) => {
            setFilter(target.value);
            setTurned({ page: 0 });
          }}
        />
      )}
      {pages[page]?.map((shown) => (
        <ReviewedFile key={shown.file.path} tab={tab} shown={shown} {...handlers} />
      ))}
      {pages.length > 1 && (
        <div className="pager row small" data-repeatable>
          <IconButton
            icon={ChevronLeft}
            label={t("review.previous")}
            disabled={page === 0}
            onClick={() => turnPage(-1, 0)}
          />
          {t("review.page", { page: page + 1, total: pages.length })}
          <IconButton
            icon={ChevronRight}
            label={t("review.next")}
            disabled={!pages[page + 1]}
            onClick={() => turnPage(1, 0)}
          />
        </div>
      )}
      {files.length > 0 && (
        <p className="keys buttons small muted">
          {KEYS.filter(([key]) => handlers.undo || !"rb".includes(key)).map(([keys, meaning]) => (
            <span key={keys}>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
              {t(meaning).toLowerCase()}
            </span>
          ))}
        </p>
      )}
      <div className="dock stack">
        {notice}
        <CommentsBar tab={tab} />
      </div>
    </div>
  );
}
