import { BookOpen, File, Folder } from "lucide-react";
import { useState, type ComponentProps, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { useTranslate } from "../i18n";
import { useQuery } from "../session/useQuery";
import { updateDraft, type Tab } from "../state/store";
import { attach } from "./attachments";
import { COMPOSER_ID } from "./focus";

/** From the line's last `./`. A name may hold spaces, so it takes a search to tell where the path ends. */
const PATH_BEFORE_CARET = /(?<![\w./-])\.\/(?:(?! \.\/)[^\n`"])*$/;
const SKILL_BEFORE_CARET = /^\/\S*$/;
const LONGEST_PATH = 1000;
const LIST_ID = "completions";

const reveal = (option: HTMLElement | null) => option?.scrollIntoView({ block: "nearest" });

const iconOf = (option: string) => (option.startsWith("/") ? BookOpen : option.endsWith("/") ? Folder : File);

/**
 * Completes the `./path` that ends at the composer's caret, or the `/skill` that starts the message.
 * A file that is chosen is also attached.
 */
export function useCompletion({ key: tabKey, conversationId }: Tab, text: string) {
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

  const call = caret === before.length && before !== dismissed && SKILL_BEFORE_CARET.test(before) ? before : undefined;
  const known = useQuery(call ? { type: "getSkills", conversationId } : undefined).answer?.skills ?? [];
  const skills = new Map(known.map((skill) => [`/${skill.name}`, skill]));
  const options = call ? [...skills.keys()].filter((name) => name.toLowerCase().startsWith(call.toLowerCase())) : paths;
  const index = options.indexOf(chosen ?? "");

  function accept(option: string) {
    const head = text.slice(0, caret! - (call ?? prefix)!.length) + option + (option.endsWith("/") ? "" : " ");
    if (!call && !option.endsWith("/")) attach(tabKey, { kind: "path", name: option, size: 0 });
    flushSync(() => {
      updateDraft(tabKey, () => ({ text: head + text.slice(caret) }));
      setCaret(head.length);
      setChosen(undefined);
    });
    (document.getElementById(COMPOSER_ID) as HTMLTextAreaElement).setSelectionRange(head.length, head.length);
  }

  function takesKey(event: KeyboardEvent): boolean {
    if (options.length === 0 || event.shiftKey || event.altKey) return false;
    // The list comes up unasked, so Enter sends what was typed unless the arrows have chosen from it.
    if (event.key === "Enter" && index < 0) return false;
    if (event.key === "ArrowDown") setChosen(options[index + 1] ?? chosen);
    else if (event.key === "ArrowUp") setChosen(index < 0 ? options.at(-1) : (options[index - 1] ?? chosen));
    else if (event.key === "Tab" || event.key === "Enter") accept(options[Math.max(index, 0)]!);
    else if (event.key === "Escape") setDismissed(call ?? prefix);
    else return false;
    event.preventDefault();
    return true;
  }

  const fieldProps: ComponentProps<"textarea"> = {
    "aria-autocomplete": "list",
    "aria-controls": options.length > 0 ? LIST_ID : undefined,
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

  const list = options.length > 0 && (
    <ul
      id={LIST_ID}
      className="completions popup small"
      role="listbox"
      aria-label={t(call ? "skills" : "paths")}
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map((option, at) => {
        const [Icon, skill] = [iconOf(option), skills.get(option)];
        return (
          <li
            key={option}
            id={`${LIST_ID}-${at}`}
            ref={at === index ? reveal : undefined}
            className="row"
            role="option"
            aria-selected={at === index}
            onClick={() => accept(option)}
          >
            <Icon className="muted" />
            <span className="truncate">
              {option} {skill?.argumentHint && <span className="muted">{skill.argumentHint}</span>}
            </span>
            {skill && (
              <span className="grow truncate muted" title={skill.description}>
                {skill.description}
              </span>
            )}
          </li>
        );
      })}
    </ul>
  );

  return { list, fieldProps, takesKey };
}
