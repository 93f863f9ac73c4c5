// What is asked of an isolated chat's checkout, and how that stands.

import { create } from "zustand";
import { updateNotes } from "../changes/notes";
import { post } from "../composer/outbox";
import { translate as t } from "../i18n";
import {
  LIVE_OUTPUT_LENGTH,
  type DiscardCheckout,
  type MergeConversation,
  type MergeProgress,
  type MergeReport,
  type UndoMerge,
  type UpdateCheckout,
} from "../protocol.generated";
import { Disconnected, Refused, request } from "../session/requests";
import { confirm, describe, toast } from "../state/feedback";
import { getState, isInSight, showScreen, tabOf, type Tab } from "../state/store";
import { notify } from "../tabs/attention";

interface Merging {
  /** This page has asked, and has no answer yet. */
  asked?: boolean;
  /** With the check's output so far. */
  progress?: MergeProgress;
  report?: MergeReport;
  refusal?: { text: string; stopped: boolean };
}

const AT_REST: Merging = {};

/** By conversation id. */
const useAll = create<Record<string, Merging>>(() => ({}));

export const useMerging = ({ conversationId = "" }: Tab) => useAll((all) => all[conversationId] ?? AT_REST);
export const isUnderWay = ({ asked, progress }: Merging) => !!(asked || progress);

function change(id: string, changes: Merging) {
  useAll.setState((all) => ({ [id]: { ...all[id], ...changes } }));
}

export const dismissResult = (id: string) => change(id, { report: undefined, refusal: undefined });

export const adoptProgress = (id: string, progress?: MergeProgress) => change(id, { progress });

/** Results come from here and not from the answer, so that a reloaded page and every other window get them too. */
export function noteMerge(event: MergeProgress) {
  const { conversationId: id, phase, report } = event;
  if (phase !== "done") {
    const before = useAll.getState()[id]?.progress;
    const output = ((before?.phase === phase ? (before.output ?? "") : "") + (event.output ?? "")).slice(
      -LIVE_OUTPUT_LENGTH,
    );
    return change(id, { progress: { ...event, output }, report: undefined, refusal: undefined });
  }
  // The checkout's own state tells of markers, for as long as they are there.
  const leftMarkers = report?.status === "updated" && report.conflicts.length > 0;
  change(id, { progress: undefined, report: leftMarkers ? undefined : report });
  const tab = tabOf(getState(), id);
  if (!tab || !report || leftMarkers) return;
  if (report.status === "merged") updateNotes(tab, () => ({ message: undefined, kept: [] }));
  if (!isWatched(id)) notify(id, t("merge.notify", { title: tab.title, result: headlineOf(report) }), true);
}

/** The chat and the review both show how a merge stands. */
const isWatched = (id: string) => isInSight(id, ["chat", "changes"]);

export function headlineOf({ status, paths, commit, obstacle }: MergeReport): string {
  const values = { n: paths.length, commit: commit?.slice(0, 7) ?? "" };
  if (status === "conflict") return t(`merge.conflict.${obstacle ?? "lines"}`);
  if ((status === "merged" || status === "updated") && paths.length === 0) return t(`merge.${status}.nothing`);
  if ((status === "merged" || status === "undone") && commit) return t(`merge.${status}.commit`, values);
  return t(`merge.${status}`, values);
}

async function ask<M extends MergeConversation | UndoMerge | UpdateCheckout | DiscardCheckout>(message: M) {
  const id = message.conversationId;
  if (isUnderWay(useAll.getState()[id] ?? AT_REST)) return;
  change(id, { asked: true, report: undefined, refusal: undefined });
  try {
    return await request(message);
  } catch (error) {
    // Without a connection it may go on, and the chat says so when it is loaded again.
    if (error instanceof Disconnected) return void toast({ text: error.message, tone: "error" });
    const stopped = error instanceof Refused && error.failure.cause?.code === "merge_stopped";
    change(id, { refusal: { text: describe(error), stopped } });
  } finally {
    change(id, { asked: false });
  }
}

/** Without a message of the user's, the runtime writes one when the merge's time comes. */
export function merge(conversationId: string, commit: boolean) {
  const { chats, checks, notes } = getState();
  const check = checks[chats[conversationId]?.workspaceUri ?? ""]?.trim() || undefined;
  const message = (commit && notes[conversationId]?.message?.trim()) || undefined;
  void ask({ type: "mergeConversation", conversationId, commit, check, message });
}

export function undoMerge(conversationId: string, mergeId: string | undefined, revert = false) {
  void ask({ type: "undoMerge", conversationId, mergeId, revert });
}

/** Conflicts start a turn, which the user will want to watch. */
export async function update(conversationId: string) {
  const result = await ask({ type: "updateCheckout", conversationId, resolve: true });
  const resolving = result?.conflicts.length && (result.status === "updated" || result.obstacle === "markers");
  if (!resolving) return;
  dismissResult(conversationId);
  if (isWatched(conversationId)) showScreen("chat");
}

/** The runtime gives the model the check's output with this prompt. */
export function askToFixCheck(tab: Tab) {
  post(tab, { type: "sendMessage", text: t("merge.fixPrompt"), attachments: [] });
  showScreen("chat");
}

export async function discard(conversationId: string, paths: string[]) {
  const question = { title: t("merge.discardTitle"), text: t("merge.discardText"), paths, agree: t("discard") };
  if ((await confirm(question)) && (await ask({ type: "discardCheckout", conversationId }))) {
    toast({ text: t("merge.discarded") });
  }
}
