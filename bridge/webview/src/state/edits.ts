import { askingCalls, type Chat } from "../chat/fold";
import { translate } from "../i18n";
import { toast } from "./feedback";
import { getState, returnToDraft, setState, tabOf, useStore, type Edit, type Subject, type Tab } from "./store";

const isOf = (a: Subject, b: Subject) => a.conversationId === b.conversationId && a.kind === b.kind && a.id === b.id;

export const useEdit = (subject: Subject) => useStore(({ edits }) => edits.find((edit) => isOf(edit, subject)));

export function keepEdit(edit: Edit) {
  setState(({ edits }) => ({ edits: [...edits.filter((each) => !isOf(each, edit)), edit] }));
}

export const startEdit = (subject: Subject, initial: string) => keepEdit({ ...subject, initial, text: initial });

export function endEdit(subject: Subject) {
  setState(({ edits }) => ({ edits: edits.filter((each) => !isOf(each, subject)) }));
}

/** Ends an edit that cannot be finished. What was typed goes to the message box. */
export function rescue(edit: Edit) {
  const tab = tabOf(getState(), edit.conversationId);
  endEdit(edit);
  if (!tab || edit.kind === "title" || edit.text.trim() === edit.initial.trim()) return;
  rescueWords(tab, edit.text);
}

export function rescueWords(tab: Tab, text: string) {
  returnToDraft(tab.key, text);
  toast({ text: translate("editRescued") });
}

function hasSubject(chat: Chat, { kind, id }: Subject): boolean {
  switch (kind) {
    case "queued":
      return chat.queue.some((prompt) => prompt.clientRequestId === id);
    case "prompt":
      return chat.start > 0 || chat.messages.some((message) => message.id === id);
    case "call":
      return askingCalls(chat.running).some((call) => call.toolCallId === id);
    case "title":
      return true;
  }
}

/** Stop, a restart or another window can take away what is being edited. */
export function rescueOrphanedEdits() {
  useStore.subscribe(({ edits, chats }) => {
    // One at a time: each rescue changes the state, and so leads here again.
    const orphan = edits.find((edit) => chats[edit.conversationId] && !hasSubject(chats[edit.conversationId]!, edit));
    if (orphan) rescue(orphan);
  });
}
