import { post } from "../composer/outbox";
import { host } from "../host";
import { translate } from "../i18n";
import type { Message } from "../protocol.generated";
import { request } from "../session/requests";
import { attempt, confirm, toast } from "../state/feedback";
import { chatOf, getState, updateDraft, type Tab } from "../state/store";
import { showLoaded } from "../tabs/actions";

export interface Turn {
  conversationId: string;
  generationId: string;
}

export function turnOf({ conversationId }: Tab, { generationId }: Message): Turn | undefined {
  return conversationId && generationId ? { conversationId, generationId } : undefined;
}

export const carryOn = (tab: Tab, turn: Turn) => post(tab, { type: "continueGeneration", ...turn });

/** Sends a turn's prompt again, or `text` instead. Resolves to whether the user went through with it. */
export async function retry(tab: Tab, turn: Turn, text?: string): Promise<boolean> {
  const shown = chatOf(getState(), tab)?.messages.flatMap(({ generationId }) => generationId || []) ?? [];
  const seen = [...new Set(shown.slice(shown.lastIndexOf(turn.generationId) + 1))];
  const question = { title: translate("rewindTitle"), text: translate("rewindText"), agree: translate("rewindAgree") };
  if (seen.length > 0 && !(await confirm(question))) return false;
  post(tab, { type: "retryGeneration", ...turn, text, seen });
  return true;
}

/** Copies the turns before `prompt` into a new chat, and offers the prompt there as a draft. Without one, copies all. */
export function fork(conversationId: string, prompt?: Message) {
  const leavesOut = !prompt && getState().chats[conversationId]?.running;
  attempt(
    request({ type: "forkConversation", conversationId, generationId: prompt?.generationId }).then((loaded) => {
      const { key } = showLoaded(loaded);
      if (prompt) updateDraft(key, () => ({ text: prompt.content, attachments: prompt.attachments ?? [] }));
      if (leavesOut && loaded.conversation.messages.at(-1)?.id !== leavesOut.id)
        toast({ text: translate("forkLeftOut") });
    }),
  );
}

export function exportChat(conversationId: string, format: "markdown" | "json") {
  attempt(
    request({ type: "exportConversation", conversationId, format }).then(({ fileName, content }) =>
      host.saveFile(fileName, content),
    ),
  );
}
