// Keeps every conversation that is at work in sight, and speaks up for those that the user is not looking at.

import { load } from "../chat/loading";
import { host } from "../host";
import { translate } from "../i18n";
import type { Statuses, Summary, TurnEnded } from "../protocol.generated";
import { request } from "../session/requests";
import { toast } from "../state/feedback";
import { isAtWork, isUnread, markRead, waitingToMerge } from "../state/status";
import { currentTab, getState, isInSight, setState, tabOf, updateTab, useStore } from "../state/store";
import { addTab, isUnused, openConversation } from "./actions";

/** Takes in `statuses`: all of them if it was asked for, and otherwise those that have changed. */
export function noteStatuses({ conversations, changedElsewhere = [], requestId }: Statuses) {
  const before = getState().summaries;
  const given = Object.fromEntries(conversations.map((each) => [each.id, each]));
  setState({ summaries: requestId ? given : { ...before, ...given } });
  for (const summary of conversations) {
    const { id, title, status, workspaceUri } = summary;
    // A checkout is measured after its turn, so this page may never have seen it at work.
    const becameReady = !requestId && waitingToMerge(summary) && !waitingToMerge(before[id]);
    const wantsTab = isAtWork(status) || (becameReady && workspaceUri === getState().runtime?.workspace.uri);
    const tab = tabOf(getState(), id) ?? (wantsTab ? addTab({ conversationId: id, title }) : undefined);
    if (tab && title && tab.title !== title) updateTab(tab.key, { title });
    if (status === "waiting_user" && before[id]?.status !== status && !isInSight(id)) {
      notify(id, translate("notify.waiting_user", { title }));
    }
  }
  for (const id of changedElsewhere) if (tabOf(getState(), id)) load(id);
}

/** A page with nothing in it yet opens on work that is already under way, above all if that waits for the user. */
function showWorkUnderWay(conversations: Summary[]) {
  const { tabs, screen } = getState();
  const working = conversations.filter(({ status }) => isAtWork(status));
  const first = working.find(({ status }) => status === "waiting_user") ?? working[0];
  const blank = tabs.length === working.length + 1 && tabs[0] === currentTab(getState()) && isUnused(tabs[0]);
  if (first && blank && screen === "chat") openConversation(first.id);
}

/** Gives a tab to what was left unfinished in this workspace. Other workspaces' chats are marked in History. */
function offerUnfinished(workspaceUri: string) {
  for (const summary of Object.values(getState().summaries)) {
    const { id, title, status, workspaceUri: uri } = summary;
    const unfinished = status === "held" || status === "error" || status === "interrupted" || waitingToMerge(summary);
    if (unfinished && uri === workspaceUri && !tabOf(getState(), id)) addTab({ conversationId: id, title });
  }
}

export async function watchStatuses() {
  const watching = request({ type: "watchStatus" }).then(({ conversations }) => showWorkUnderWay(conversations));
  const [{ workspace }] = await Promise.all([request({ type: "getSettings" }), watching]);
  offerUnfinished(workspace.uri);
}

export function noteTurnEnded({ conversationId, title, status }: TurnEnded) {
  // The user stopped or guided it, and knows.
  if (status === "cancelled" || status === "interrupted") return;
  const text = translate(`notify.${status}`, { title });
  if (isInSight(conversationId)) setState({ announcement: text });
  else notify(conversationId, text);
}

/** Tells the runtime when an ending that it has marked comes into sight. */
export function reportWhatIsRead() {
  let reported: Summary | undefined;
  function report() {
    const state = getState();
    const summary = state.summaries[currentTab(state)?.conversationId ?? ""];
    if (!summary || summary === reported || !isUnread(summary.status)) return;
    if (document.hidden || !isInSight(summary.id, ["chat", "changes"]) || !(summary.id in state.chats)) return;
    reported = summary;
    markRead(summary.id);
  }
  useStore.subscribe(report);
  document.addEventListener("visibilitychange", report);
}

/** While its view is hidden, the extension itself tells of turns. What it does not follow needs `evenIfHidden`. */
export function notify(conversationId: string, text: string, evenIfHidden = false) {
  if (host.editor) return host.editor({ type: "vscode/notify", conversationId, text, evenIfHidden });
  toast({
    text,
    tone: "attention",
    about: conversationId,
    action: { label: translate("open"), run: () => openConversation(conversationId) },
  });
}
