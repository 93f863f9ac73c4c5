// The runtime decides each conversation's status. The page only reads it.

import type { Summary } from "../protocol.generated";
import { request } from "../session/requests";
import type { State, Tab } from "./store";

export type Status = Summary["status"];

export const statusOf = (state: State, { conversationId = "" }: Pick<Tab, "conversationId">): Status =>
  state.summaries[conversationId]?.status ?? "idle";

/** In this runtime, as opposed to `elsewhere`. */
export const isAtWork = (status: Status) =>
  ["queued", "running", "waiting_lock", "waiting_user", "merging"].includes(status);

export const isUnread = (status: Status) => ["completed", "error", "interrupted"].includes(status);

/** The size of an isolated chat's work, once its turns are over and until that is merged. */
export function waitingToMerge(summary?: Summary) {
  const isOver = summary?.status === "ready_to_merge" || summary?.status === "completed";
  return isOver && summary.unmerged?.files ? summary.unmerged : undefined;
}

/** If it is refused, as when another window is at work there, the mark stays. */
export const markRead = (conversationId: string) => void request({ type: "markRead", conversationId }).catch(() => {});
