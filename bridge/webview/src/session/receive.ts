import { offerDroppedChanges } from "../changes/dropped";
import { noteUndo } from "../changes/undo";
import { load } from "../chat/loading";
import { attach, upload } from "../composer/attachments";
import { deliver } from "../composer/outbox";
import { host } from "../host";
import type { Incoming } from "../host/host";
import { translate } from "../i18n";
import { dismissResult, noteMerge } from "../merging/actions";
import { PROTOCOL_VERSION, type RuntimeEvent } from "../protocol.generated";
import { attempt, complain, retract } from "../state/feedback";
import { currentTab, getState, setState, showScreen, tabOf, updateTab } from "../state/store";
import { forget, newChat, openConversation } from "../tabs/actions";
import { noteStatuses, noteTurnEnded, watchStatuses } from "../tabs/attention";
import { flushEvents, foldEvent } from "./events";
import { abandonRequests, Refused, settle } from "./requests";

/** Everything that the runtime or the extension says comes through here, in order. */
export function receive(message: Incoming) {
  if ("requestId" in message) settle(message);
  switch (message.type) {
    case "vscode/connection": {
      abandonRequests();
      const open = message.state === "open";
      setState({ connection: open ? "starting" : message.state, connectionDetail: message.detail });
      if (open) host.send({ type: "initializeProtocol", protocolVersion: PROTOCOL_VERSION, hunks: true });
      return;
    }
    case "protocolReady":
      return resume();
    case "protocolError":
      return setState({ connection: "failed", connectionDetail: message.error });
    case "requestRejected":
      return message.requestId ? undefined : complain(new Refused(message));
    case "settings": {
      const mode = getState().runtime?.settings.mode;
      setState({ runtime: message });
      // Only the runtime knows which chats follow the default.
      if (mode && mode !== message.settings.mode) loadOpenChats();
      return;
    }
    case "statuses":
      return noteStatuses(message);
    case "turnEnded":
      return noteTurnEnded(message);
    case "jobs":
      return setState({ jobs: message.jobs });
    case "generationSnapshot":
      return loadOpenChats();
    case "conversationLoaded":
      // It already holds the text that is waiting for a frame, which must not be added to it again.
      return flushEvents();
    case "vscode/visibility":
      return setState({ hidden: message.hidden });
    case "vscode/newChat":
      return newChat(message.isolated);
    case "vscode/showConversation":
      return openConversation(message.conversationId);
    case "vscode/attach":
      showScreen("chat");
      return attach(getState().currentKey, message.attachment);
    case "vscode/attachData":
      showScreen("chat");
      return attempt(upload(currentTab(getState()), message.name, Promise.resolve(message.data)));
    case "vscode/reviewChanges":
      return showScreen("changes");
    case "messageQueued":
      return dismissResult(message.conversationId);
    default:
      if ("conversationId" in message) onEvent(message);
  }
}

function onEvent(event: RuntimeEvent) {
  const id = event.conversationId;
  if (event.type === "conversationRewound") offerDroppedChanges(event);
  foldEvent(event);
  if (event.type === "undoChanged" || event.type === "undoWaiting") noteUndo(event);
  if (event.type === "mergeProgress") noteMerge(event);
  if (event.type === "conversationDeleted") forget(id);
  if (event.type === "conversationUpdated" && event.title)
    updateTab(tabOf(getState(), id)?.key, { title: event.title });
  if (event.type === "toolCallConfirmationRequired" && id === currentTab(getState()).conversationId) {
    setState({ announcement: `${translate("approvalNeeded")}: ${event.toolCalls[0]?.preview.title}` });
  }
  // Only the runtime can count the context that is left after these.
  const shrank =
    event.type === "conversationRewound" || (event.type === "generationNotice" && event.notice.code === "compacted");
  if (shrank && id in getState().chats) load(id);
}

function resume() {
  setState({ connection: "open", connectionDetail: undefined });
  retract(translate("notConnected"));
  loadOpenChats();
  attempt(watchStatuses());
  deliver();
}

function loadOpenChats() {
  const state = getState();
  for (const { key, title, conversationId: id } of state.tabs) {
    if (id && (key === state.currentKey || id in state.chats || !title)) load(id);
  }
}
