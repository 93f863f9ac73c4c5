import { apply } from "../chat/fold";
import type { RuntimeEvent } from "../protocol.generated";
import { getState, setState } from "../state/store";

/** A hidden page gets no frames, so the batch is also bounded by count. */
const LARGEST_BATCH = 2000;

let batch: RuntimeEvent[] = [];

/** Streamed text waits for the next frame. Any other event shows at once, after the text that came before it. */
export function foldEvent(event: RuntimeEvent) {
  batch.push(event);
  const { type } = event.type === "subagentEvent" ? event.event : event;
  const streamed = type === "streamTimelineDelta" || type === "toolCallOutput";
  if (!streamed || batch.length >= LARGEST_BATCH) flushEvents();
  else if (batch.length === 1) requestAnimationFrame(flushEvents);
}

export function flushEvents() {
  if (batch.length === 0) return;
  const chats = { ...getState().chats };
  for (const event of batch) {
    const chat = chats[event.conversationId];
    if (chat) chats[event.conversationId] = apply(chat, event);
  }
  batch = [];
  setState({ chats });
}
