import { getState, setState, type Confirmation, type Toast } from "./store";

const MOST_TOASTS = 3;

export function toast(shown: Omit<Toast, "id">) {
  setState(({ toasts }) => ({
    toasts: [...toasts.filter(({ text }) => text !== shown.text), { ...shown, id: crypto.randomUUID() }].slice(
      -MOST_TOASTS,
    ),
  }));
}

export function dismiss(id: string) {
  setState(({ toasts }) => ({ toasts: toasts.filter((each) => each.id !== id) }));
}

/** For a toast that has stopped being true. */
export function retract(text: string) {
  setState(({ toasts }) => ({ toasts: toasts.filter((each) => each.text !== text) }));
}

export const describe = (error: unknown) => (error instanceof Error ? error.message : String(error));

export function complain(error: unknown) {
  toast({ text: describe(error), tone: "error" });
}

/** Lets an action run on, and tells the user if it fails. */
export function attempt(action: Promise<unknown>) {
  action.catch(complain);
}

export function confirm(question: Omit<Confirmation, "answer">): Promise<boolean> {
  getState().confirmation?.answer(false);
  return new Promise((resolve) => {
    const answer = (agreed: boolean) => {
      setState({ confirmation: undefined });
      resolve(agreed);
    };
    setState({ confirmation: { ...question, answer } });
  });
}
