import { rescueNotes, wordsInNotes } from "../changes/notes";
import { adopt, load } from "../chat/loading";
import { translate } from "../i18n";
import type { ConversationLoaded } from "../protocol.generated";
import { request, tell } from "../session/requests";
import { rescue } from "../state/edits";
import { attempt, confirm, toast } from "../state/feedback";
import { isUnread, markRead, statusOf } from "../state/status";
import {
  blankTab,
  getState,
  isEmpty,
  isSending,
  NO_DRAFT,
  returnToDraft,
  setState,
  tabOf,
  updateTab,
  type Tab,
} from "../state/store";

const IDLE_TABS = 5;

export const titleOf = (tab: Tab) => tab.title || translate(tab.private ? "privateChat" : "untitled");

export function addTab(fields: Partial<Tab> = {}): Tab {
  const tab = { ...blankTab(), ...fields };
  setState(({ tabs }) => ({ tabs: [...tabs, tab] }));
  return tab;
}

export function select({ key, conversationId }: Tab) {
  const toasts = getState().toasts.filter(({ about }) => !about || about !== conversationId);
  setState({ currentKey: key, screen: "chat", toasts });
  updateTab(key, { selectedAt: Date.now() });
  if (conversationId && !(conversationId in getState().chats)) load(conversationId);
}

const editsIn = (tab: Tab) => getState().edits.filter((edit) => edit.conversationId === tab.conversationId);

/** Whether the tab has words of the user's that the runtime has not stored. */
const holdsWords = (tab: Tab) =>
  !isEmpty(getState().drafts[tab.key]) ||
  isSending(getState(), tab) ||
  editsIn(tab).length > 0 ||
  wordsInNotes(tab) !== "";

export const isUnused = (tab: Tab) => !tab.conversationId && !tab.private && !holdsWords(tab);

/** Closes the tabs that History can bring back as they were, but for the `spared` most recently used. */
export function closeIdleTabs(spared: number) {
  const state = getState();
  const wanted = (tab: Tab) => statusOf(state, tab) !== "idle";
  state.tabs
    .filter((tab) => tab.key !== state.currentKey && !tab.private && !holdsWords(tab) && !wanted(tab))
    .sort((a, b) => (b.selectedAt ?? 0) - (a.selectedAt ?? 0))
    .slice(spared)
    .forEach(removeTab);
}

export function newChat(isolated?: boolean) {
  const tab = getState().tabs.find(isUnused) ?? addTab();
  updateTab(tab.key, { isolated });
  select(tab);
  closeIdleTabs(IDLE_TABS);
}

export function newPrivateChat() {
  attempt(request({ type: "newConversation", private: true }).then(showLoaded));
}

export function openConversation(conversationId: string, title = "") {
  selectInsteadOfUnused(tabOf(getState(), conversationId) ?? addTab({ conversationId, title }));
}

export function showLoaded(loaded: ConversationLoaded): Tab {
  const tab = addTab({ conversationId: loaded.conversation.id });
  adopt(loaded);
  selectInsteadOfUnused(tab);
  return tab;
}

function selectInsteadOfUnused(tab: Tab) {
  select(tab);
  getState().tabs.filter(isUnused).forEach(removeTab);
  closeIdleTabs(IDLE_TABS);
}

export function removeTab({ key }: Tab) {
  const { tabs, currentKey } = getState();
  const index = tabs.findIndex((tab) => tab.key === key);
  if (key === currentKey) {
    const { screen } = getState();
    select(tabs[index + 1] ?? tabs[index - 1] ?? addTab());
    setState({ screen });
  }
  setState((state) => ({ tabs: state.tabs.filter((tab) => tab.key !== key) }));
  dropUnshownChats();
}

function dropUnshownChats() {
  setState((state) => ({ chats: Object.fromEntries(Object.entries(state.chats).filter(([id]) => tabOf(state, id))) }));
}

/** Its conversation may have been given another tab since, which then takes the draft. */
function reopen(closed: Tab) {
  const successor = closed.conversationId && tabOf(getState(), closed.conversationId);
  if (!successor) return select(addTab(closed));
  const { text, attachments } = getState().drafts[closed.key] ?? NO_DRAFT;
  returnToDraft(successor.key, text, attachments);
  select(successor);
}

export async function closeTab(tab: Tab) {
  if (tab.private && tab.conversationId) {
    const question = {
      title: translate("closePrivateTitle"),
      text: translate("closePrivateText"),
      agree: translate("discard"),
    };
    if (tab.title && !(await confirm(question))) return;
    tell({ type: "deleteConversation", conversationId: tab.conversationId });
  } else if (holdsWords(tab)) {
    toast({ text: translate("closedWithDraft"), action: { label: translate("reopen"), run: () => reopen(tab) } });
  }
  // Or the tab would be back after a reload.
  if (tab.conversationId && isUnread(statusOf(getState(), tab))) markRead(tab.conversationId);
  removeTab(tab);
}

/** The conversation no longer exists. What the user had typed for it stays, in a new chat. */
export function forget(conversationId: string) {
  const tab = tabOf(getState(), conversationId);
  if (!tab) return;
  editsIn(tab).forEach(rescue);
  rescueNotes(tab);
  if (!holdsWords(tab)) return removeTab(tab);
  updateTab(tab.key, { conversationId: undefined, title: "" });
  dropUnshownChats();
}
