import type { KeyboardEvent } from "react";

/** Headings of files and of hunks. */
const STOPS = "[data-stop]";

export function focusStop(review: Element | null, which: 0 | -1) {
  [...(review?.querySelectorAll<HTMLElement>(STOPS) ?? [])].at(which)?.focus();
}

/** A letter presses the button that has it as `data-key`, in the hunk or file that has the focus. */
export function reviewKeys(event: KeyboardEvent<HTMLElement>, turnPage: (by: 1 | -1) => void) {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, input, select")) return;
  const stop = target.closest<HTMLElement>(STOPS);

  function step(selector: string, from: HTMLElement | null, by: 1 | -1): boolean {
    const all = [...event.currentTarget.querySelectorAll<HTMLElement>(selector)];
    const next = all[all.indexOf(from!) + by];
    next?.focus();
    return !!next;
  }

  switch (event.key) {
    case "j":
    case "k": {
      const by = event.key === "j" ? 1 : -1;
      if (!step(STOPS, stop, by)) turnPage(by);
      break;
    }
    case "ArrowDown":
    case "ArrowUp":
      if (target.matches(".gutter")) step(".gutter", target, event.key === "ArrowDown" ? 1 : -1);
      else if (event.key === "ArrowDown" && firstChangedLine(stop)) firstChangedLine(stop)?.focus();
      else return;
      break;
    case "c":
      (target.matches(".gutter") ? target : firstChangedLine(stop))?.click();
      break;
    case "y":
    case "r":
    case "b": {
      const owner = stop?.matches("[data-whole]") ? stop.parentElement?.querySelector<HTMLElement>(STOPS) : stop;
      // The line that has the focus may be folded away.
      owner?.focus();
      if (!event.repeat) owner?.querySelector<HTMLElement>(`[data-key=${event.key}]`)?.click();
      break;
    }
    default:
      return;
  }
  event.preventDefault();
}

const firstChangedLine = (stop: HTMLElement | null) =>
  stop?.querySelector<HTMLElement>("ins .gutter") ?? stop?.querySelector<HTMLElement>("del .gutter");
