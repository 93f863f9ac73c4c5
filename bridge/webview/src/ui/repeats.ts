// One gesture does one thing. After it, another control may be under the pointer, or the key may mean something else.

import { translate } from "../i18n";
import { toast } from "../state/feedback";
import { isInFilledBox } from "./keys";

const DOUBLE_PRESS_MS = 400;
/** Controls that change only what is shown. */
const REPEATABLE = "[aria-expanded], [role=tab], [data-repeatable] *";
const MODIFIERS = ["Control", "Meta", "Alt", "Shift"];

function actsOnce({ target }: Event): boolean {
  const control = (target as Element).closest("button, a, [role=option]");
  return !!control && !control.matches(REPEATABLE);
}

function swallow(event: Event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** To be called before anything else listens. */
export function ignoreRepeats() {
  let last: KeyboardEvent | undefined;
  /** Ctrl+Enter has sent text beside an approval, which may have been "no". However late, another must not approve. */
  let chordSentText = false;

  function onClick(event: MouseEvent) {
    chordSentText = false;
    if (event.detail > 1 && actsOnce(event)) swallow(event);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (MODIFIERS.includes(event.key)) return;
    const chord = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.altKey;
    const again = last?.key === event.key && last.target === event.target;
    const double = event.repeat || (again && event.timeStamp - last!.timeStamp < DOUBLE_PRESS_MS);
    last = event;

    if (!chord) {
      chordSentText = false;
      if (double && ["Enter", " "].includes(event.key) && actsOnce(event)) swallow(event);
    } else if (isInFilledBox(event)) {
      chordSentText = !!document.querySelector(".approval");
    } else if (chordSentText) {
      swallow(event);
      toast({ text: translate("chordSent") });
    }
  }

  window.addEventListener("click", onClick, true);
  window.addEventListener("keydown", onKeyDown, true);
}
