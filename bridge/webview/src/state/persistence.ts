import { shallow } from "zustand/shallow";
import { host } from "../host";
import { setState, useStore, type State } from "./store";

const VERSION = 1;

type Kept = Pick<State, "tabs" | "currentKey" | "drafts" | "edits" | "notes" | "checks" | "outbox"> & {
  version: number;
};

/** Both hosts may write this to disk, so of a chat that may be private it holds only the id. */
function worthKeeping({ tabs, currentKey, drafts, edits, notes, checks, outbox }: State): Kept {
  const storedTabs = tabs.filter((tab) => !tab.private);
  const stored = new Set(storedTabs.map((tab) => tab.key));
  return {
    version: VERSION,
    currentKey,
    checks,
    tabs: tabs.map((tab) => ({ ...tab, title: tab.private === false ? tab.title : "", loadError: undefined })),
    drafts: Object.fromEntries(Object.entries(drafts).filter(([key]) => stored.has(key))),
    edits: edits.filter((edit) => storedTabs.some((tab) => tab.conversationId === edit.conversationId)),
    notes: Object.fromEntries(
      Object.entries(notes).filter(([id]) => storedTabs.some((tab) => tab.conversationId === id)),
    ),
    outbox: outbox.filter(({ tabKey }) => stored.has(tabKey)),
  };
}

/** Carries tabs, drafts, edits and unacknowledged prompts across a reload. */
export function persist() {
  const { version, ...kept } = (host.kept() ?? {}) as Kept;
  if (version === VERSION) setState(kept);

  const parts = (state: State) => [
    state.tabs,
    state.currentKey,
    state.drafts,
    state.edits,
    state.notes,
    state.checks,
    state.outbox,
  ];
  useStore.subscribe((state, before) => {
    if (shallow(parts(state), parts(before))) return;
    try {
      host.keep(worthKeeping(state));
    } catch (error) {
      // A draft too large for the browser's quota must still be editable and sendable.
      console.warn(error);
    }
  });
}
