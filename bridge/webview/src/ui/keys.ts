import type { KeyboardEvent } from "react";

/** Safari ends the composition before it reports the Enter that ended it, and marks that key with this code. */
const IME_KEY_CODE = 229;

/** While an input method composes, Enter, Escape and the arrows are its own. */
export const isComposing = ({ nativeEvent }: KeyboardEvent) =>
  nativeEvent.isComposing || nativeEvent.keyCode === IME_KEY_CODE;

export const isInFilledBox = ({ target }: Event) =>
  (target as Element).matches("textarea:not(:placeholder-shown), input:not(:placeholder-shown, [type=radio])");

/** Enter submits, Shift+Enter breaks the line and Escape cancels. */
export function editingKeys(submit: () => void, cancel?: () => void) {
  return (event: KeyboardEvent) => {
    if (isComposing(event)) return;
    const action = event.key === "Enter" && !event.shiftKey ? submit : event.key === "Escape" ? cancel : undefined;
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
}

/** Moves the focus among the elements with `role` inside the handler's element. */
export function moveFocus(event: KeyboardEvent, role: string): HTMLElement | undefined {
  const items = [...event.currentTarget.querySelectorAll<HTMLElement>(`[role=${role}]:enabled`)];
  const at = items.indexOf(event.target as HTMLElement);
  const moves: Record<string, number> = {
    ArrowDown: at + 1,
    ArrowRight: at + 1,
    ArrowUp: at - 1,
    ArrowLeft: at - 1,
    Home: 0,
    End: -1,
  };
  const to = moves[event.key];
  if (to === undefined) return;
  event.preventDefault();
  const item = items.at(to % items.length);
  item?.focus();
  return item;
}

export const CONTROL_KEY = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
