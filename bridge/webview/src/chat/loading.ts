import { adoptProgress } from "../merging/actions";
import type { ConversationLoaded } from "../protocol.generated";
import { Refused, request } from "../session/requests";
import { getState, setState, tabOf, updateTab } from "../state/store";
import { forget } from "../tabs/actions";
import { fromLoaded, withEarlier } from "./fold";

/** Takes in a loaded conversation, if it still has a tab. Its events follow. */
export function adopt(loaded: ConversationLoaded) {
  const { id, title } = loaded.conversation;
  const tab = tabOf(getState(), id);
  if (!tab) return;
  setState(({ chats }) => ({ chats: { ...chats, [id]: fromLoaded(loaded, chats[id]) } }));
  adoptProgress(id, loaded.merging);
  updateTab(tab.key, { title, private: !!loaded.conversation.private, loadError: undefined });
}

/** A lost connection needs no handling: open chats are loaded again when it returns. */
export function load(id: string) {
  request({ type: "loadConversation", id }).then(adopt, (error) => {
    if (!(error instanceof Refused)) return;
    if (error.failure.code === "not_found") forget(id);
    else updateTab(tabOf(getState(), id)?.key, { loadError: error.message });
  });
}

export async function loadEarlier(id: string, before: number) {
  const page = await request({ type: "loadConversation", id, before });
  setState(({ chats }) => (chats[id] ? { chats: { ...chats, [id]: withEarlier(chats[id], page) } } : {}));
}
