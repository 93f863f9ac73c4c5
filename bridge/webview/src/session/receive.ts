import { offerDroppedChanges } from "../changes/dropped";
import { load } from "../chat/loading";
import { attach, upload } from "../composer/attachments";
import { deliver } from "../composer/outbox";
import { leaveQueueHeld } from "../composer/queueEdits";
import { host } from "../host";
import type { Incoming } from "../host/host";
import { translate } from "../i18n";
import { PROTOCOL_VERSION, type GenerationSnapshot, type RuntimeEvent } from "../protocol.generated";
import { attempt, complain } from "../state/feedback";
import { currentTab, getState, setState, showScreen, tabOf, updateTab } from "../state/store";
import { addTab, forget, newChat, openConversation } from "../tabs/actions";
import { noteActivity, noteTurnEnded, showWorkUnderWay } from "../tabs/attention";
import { flushEvents, foldEvent } from "./events";
import { abandonRequests, Refused, request, settle, tell } from "./requests";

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
    case "settings":
      return setState({ runtime: message });
    case "activity":
      return noteActivity(message.conversations);
    case "turnEnded":
      return noteTurnEnded(message);
    case "jobs":
      return setState({ jobs: message.jobs });
    case "generationSnapshot":
      return message.resync ? loadOpenChats() : offerDrafts(message);
    case "conversationLoaded":
      // It already holds the text that is waiting for a frame, which must not be added to it again.
      return flushEvents();
    case "vscode/newChat":
      return newChat();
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
      return;
    default:
      if ("conversationId" in message) onEvent(message);
  }
}

function onEvent(event: RuntimeEvent) {
  const id = event.conversationId;
  if (event.type === "conversationRewound") offerDroppedChanges(event);
  foldEvent(event);
  if (event.type === "streamError" || (event.type === "streamDone" && event.status === "cancelled")) leaveQueueHeld(id);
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
  tell({ type: "getSettings" });
  loadOpenChats();
  attempt(request({ type: "watchActivity" }).then(showWorkUnderWay));
  tell({ type: "getGenerationSnapshot" });
  deliver();
}

function loadOpenChats() {
  const state = getState();
  for (const { key, title, conversationId: id } of state.tabs) {
    if (id && (key === state.currentKey || id in state.chats || !title)) load(id);
  }
}

function offerDrafts({ recoveredDrafts }: GenerationSnapshot) {
  for (const { conversationId, messages } of recoveredDrafts) {
    if (tabOf(getState(), conversationId)) continue;
    addTab({ conversationId, title: messages[0]?.text.slice(0, 80) ?? "" });
    load(conversationId);
  }
}
