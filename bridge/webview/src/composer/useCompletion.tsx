import { File, Folder } from "lucide-react";
import { useState, type ComponentProps, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { useTranslate } from "../i18n";
import { useQuery } from "../session/useQuery";
import { updateDraft, type Tab } from "../state/store";
import { attach } from "./attachments";
import { COMPOSER_ID } from "./focus";

/** From the line's last `./`. A name may hold spaces, so it takes a search to tell where the path ends. */
const PATH_BEFORE_CARET = /(?<![\w./-])\.\/(?:(?! \.\/)[^\n`"])*$/;
const LONGEST_PATH = 1000;
const LIST_ID = "completions";

const reveal = (option: HTMLElement | null) => option?.scrollIntoView({ block: "nearest" });

/** Completes the `./path` that ends at the composer's caret. A file that is chosen is also attached. */
export function usePathCompletion({ key: tabKey, conversationId }: Tab, text: string) {
  const t = useTranslate();
  const [caret, setCaret] = useState<number>();
  const [dismissed, setDismissed] = useState<string>();
  const [chosen, setChosen] = useState<string>();
  /** What no path starts with: the words from there on are prose. */
  const [deadEnd, setDeadEnd] = useState<string>();

  const before = caret === undefined ? "" : text.slice(Math.max(0, caret - LONGEST_PATH), caret);
  const typed = PATH_BEFORE_CARET.exec(before)?.[0];
  const prefix = typed === dismissed || (deadEnd && typed?.startsWith(deadEnd)) ? undefined : typed;
  const { answer, stale } = useQuery(prefix ? { type: "completePath", prefix, conversationId } : undefined, {
    delayMs: 30,
  });
  // Until the next answer comes, those of the last that still fit stay up.
  const spaced = !!prefix?.includes(" ");
  const fits = (path: string) => (!stale && !spaced) || path.toLowerCase().startsWith(prefix!.toLowerCase());
  const paths = (prefix && answer?.paths.filter((path) => path !== prefix && fits(path))) || [];
  if (spaced && !stale && !answer?.paths.some(fits)) setDeadEnd(prefix);
  const index = paths.indexOf(chosen ?? "");

  function accept(path: string) {
    const head = text.slice(0, caret! - prefix!.length) + path + (path.endsWith("/") ? "" : " ");
    if (!path.endsWith("/")) attach(tabKey, { kind: "path", name: path, size: 0 });
    flushSync(() => {
      updateDraft(tabKey, () => ({ text: head + text.slice(caret) }));
      setCaret(head.length);
      setChosen(undefined);
    });
    (document.getElementById(COMPOSER_ID) as HTMLTextAreaElement).setSelectionRange(head.length, head.length);
  }

  function takesKey(event: KeyboardEvent): boolean {
    if (paths.length === 0 || event.shiftKey || event.altKey) return false;
    // The list comes up unasked, so Enter sends what was typed unless the arrows have chosen from it.
    if (event.key === "Enter" && index < 0) return false;
    if (event.key === "ArrowDown") setChosen(paths[index + 1] ?? chosen);
    else if (event.key === "ArrowUp") setChosen(index < 0 ? paths.at(-1) : (paths[index - 1] ?? chosen));
    else if (event.key === "Tab" || event.key === "Enter") accept(paths[Math.max(index, 0)]!);
    else if (event.key === "Escape") setDismissed(prefix);
    else return false;
    event.preventDefault();
    return true;
  }

  const fieldProps: ComponentProps<"textarea"> = {
    "aria-autocomplete": "list",
    "aria-controls": paths.length > 0 ? LIST_ID : undefined,
    "aria-activedescendant": index >= 0 ? `${LIST_ID}-${index}` : undefined,
    onSelect: (event) => setCaret(event.currentTarget.selectionEnd),
    onInput: (event) => {
      setCaret(event.currentTarget.selectionEnd);
      setChosen(undefined);
      setDismissed(undefined);
      if (!typed) setDeadEnd(undefined);
    },
    onBlur: () => setCaret(undefined),
  };

  const list = paths.length > 0 && (
    <ul
      id={LIST_ID}
      className="completions popup small"
      role="listbox"
      aria-label={t("paths")}
      onMouseDown={(event) => event.preventDefault()}
    >
      {paths.map((path, at) => (
        <li
          key={path}
          id={`${LIST_ID}-${at}`}
          ref={at === index ? reveal : undefined}
          className="row"
          role="option"
          aria-selected={at === index}
          onClick={() => accept(path)}
        >
          {path.endsWith("/") ? <Folder className="muted" /> : <File className="muted" />}
          <span className="truncate">{path}</span>
        </li>
      ))}
    </ul>
  );

  return { list, fieldProps, takesKey };
}
