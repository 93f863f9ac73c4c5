// A retry takes turns out of the chat, and leaves their changes in the files.

import { translate } from "../i18n";
import type { ConversationRewound, Message } from "../protocol.generated";
import { useQuery } from "../session/useQuery";
import { toast } from "../state/feedback";
import { currentTab, getState, showScreen, useChat, type Tab } from "../state/store";
import { changesOf } from "./ChangedFiles";

/** The prompts and answers of the dropped turns that changed files, oldest first. */
export function useDroppedChanges(tab: Tab): Message[] {
  const { conversationId } = tab;
  const changed = useChat(tab, (chat) => chat.dropped)?.filter((turn) => turn.changedFiles) ?? [];
  const query =
    conversationId && changed.length > 0 ? ({ type: "getDroppedChanges", conversationId } as const) : undefined;
  const { answer, stale } = useQuery(query, { revision: JSON.stringify(changed) });
  return (!stale && answer?.messages) || [];
}

/** Says where their Undo has gone. To be called while the chat still has the turns. */
export function offerDroppedChanges({ conversationId, generationId }: ConversationRewound) {
  const state = getState();
  const messages = state.chats[conversationId]?.messages ?? [];
  const index = messages.findIndex((message) => message.generationId === generationId);
  const left = messages.slice(Math.max(index, 0)).some((message) => !message.undone && changesOf(message).length > 0);
  if (!left || currentTab(state).conversationId !== conversationId) return;
  const action = { label: translate("reviewChanges"), run: () => showScreen("changes") };
  toast({ text: translate("droppedChangesStay"), action });
}
