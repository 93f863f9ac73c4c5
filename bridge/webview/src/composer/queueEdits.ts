// While a queued prompt is edited, the runtime makes it wait in its place.

import { request } from "../session/requests";
import { endEdit, startEdit } from "../state/edits";
import type { Subject } from "../state/store";

const hold = ({ conversationId, id }: Subject, held: boolean) =>
  request({ type: "holdQueuedMessages", conversationId, clientRequestIds: [id], held });

export async function startQueueEdit(subject: Subject, text: string) {
  startEdit(subject, text);
  await hold(subject, true);
}

/** Without `text`, the prompt stays as it was. */
export async function endQueueEdit(subject: Subject, text?: string) {
  const { conversationId, id: clientRequestId } = subject;
  if (text !== undefined) await request({ type: "editQueuedMessage", conversationId, clientRequestId, text });
  endEdit(subject);
  await hold(subject, false);
}
