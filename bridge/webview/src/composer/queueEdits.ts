// While a queued prompt is edited it is held back, along with those behind it, so that their order stays.

import type { Prompt } from "../protocol.generated";
import { request } from "../session/requests";
import { editOf, endEdit, keepEdit } from "../state/edits";
import { getState, type Edit, type Subject } from "../state/store";

const hold = (conversationId: string, clientRequestIds: string[], held: boolean) =>
  request({ type: "holdQueuedMessages", conversationId, clientRequestIds, held });

export const editsOfQueue = (edits: Edit[], conversationId: string) =>
  edits.filter((edit) => edit.kind === "queued" && edit.conversationId === conversationId);

export async function startQueueEdit(subject: Subject, queue: Prompt[]) {
  const fromThere = queue.slice(queue.findIndex((prompt) => prompt.clientRequestId === subject.id));
  const holds = fromThere.filter((prompt) => !prompt.held).map((prompt) => prompt.clientRequestId);
  const { text } = fromThere[0]!;
  keepEdit({ ...subject, initial: text, text, holds });
  await hold(subject.conversationId, holds, true);
}

/** Without `text`, the prompt stays as it was. */
export async function endQueueEdit(subject: Subject, text?: string) {
  const { conversationId, id: clientRequestId } = subject;
  if (text !== undefined) await request({ type: "editQueuedMessage", conversationId, clientRequestId, text });
  const holds = editOf(getState(), subject)?.holds ?? [];
  endEdit(subject);
  // The last edit to end releases them all.
  const [other] = editsOfQueue(getState().edits, conversationId);
  if (other) keepEdit({ ...other, holds: [...(other.holds ?? []), ...holds] });
  else await hold(conversationId, holds, false);
}

/** After Stop or a failure, it is for the user to release the queue. */
export function leaveQueueHeld(conversationId: string) {
  for (const edit of editsOfQueue(getState().edits, conversationId)) keepEdit({ ...edit, holds: [] });
}
