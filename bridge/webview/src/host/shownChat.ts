import { host } from ".";
import { currentTab, getState, useStore, type State } from "../state/store";

const shownIn = (state: State) => currentTab(state)?.conversationId;

/** Keeps the editor told which conversation is in front, since its folders decide what a path means. */
export function reportShownChat() {
  const report = () => host.editor?.({ type: "vscode/showing", conversationId: shownIn(getState()) });
  report();
  useStore.subscribe((state, before) => shownIn(state) !== shownIn(before) && report());
}
