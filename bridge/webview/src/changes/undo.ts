import { create } from "zustand";
import { translate as t } from "../i18n";
import type { UndoChanged, UndoWaiting } from "../protocol.generated";
import { Refused, request } from "../session/requests";
import { useQuery } from "../session/useQuery";
import { complain, confirm, toast } from "../state/feedback";
import type { Scope } from "../state/store";

/** Without either, all of the scope. */
export interface Part {
  paths?: string[];
  hunks?: string[];
}

interface Undos {
  /** By conversation id. There is one at a time, so that a second click cannot act on what the first did. */
  underWay: Record<string, (Scope & { waiting?: UndoWaiting }) | undefined>;
  /** How often each turn and each conversation has been undone or redone, by its id. */
  counts: Record<string, number>;
}

const useUndos = create<Undos>(() => ({ underWay: {}, counts: {} }));

function setUnderWay(conversationId: string, undo: Undos["underWay"][string]) {
  useUndos.setState(({ underWay }) => ({ underWay: { ...underWay, [conversationId]: undo } }));
}

function countUndo({ conversationId, generationId = conversationId }: Scope) {
  const next = (id: string) => (useUndos.getState().counts[id] ?? 0) + 1;
  useUndos.setState(({ counts }) => ({
    counts: { ...counts, [conversationId]: next(conversationId), [generationId]: next(generationId) },
  }));
}

export function noteUndo(event: UndoChanged | UndoWaiting) {
  if (event.type === "undoChanged") return countUndo(event);
  const undo = useUndos.getState().underWay[event.conversationId];
  if (undo) setUnderWay(event.conversationId, { ...undo, waiting: event });
}

export const useUndoUnderWay = (scope?: Scope) => useUndos(({ underWay }) => underWay[scope?.conversationId ?? ""]);

/** The scope's net changes, asked for again after each undo, also one in a fork. */
export function useChanges(scope: Scope | undefined, what: { diffs?: boolean; paths?: string[] }, revision = "") {
  const undos = useUndos(({ counts }) => counts[scope?.generationId ?? scope?.conversationId ?? ""]);
  const { answer, error, stale } = useQuery(scope && ({ type: "getChanges", ...scope, ...what } as const), {
    revision: `${undos} ${revision}`,
  });
  return { files: stale ? undefined : answer?.files, error: stale ? undefined : error };
}

export function undo(scope: Scope, redo: boolean, part: Part = {}) {
  if (useUndos.getState().underWay[scope.conversationId]) return;
  setUnderWay(scope.conversationId, scope);
  void carryOut(scope, redo, part)
    .catch((error) => (error instanceof Refused && error.failure.cause?.code === "undo_stopped") || complain(error))
    .finally(() => {
      setUnderWay(scope.conversationId, undefined);
      countUndo(scope);
    });
}

async function carryOut({ conversationId, generationId }: Scope, redo: boolean, part: Part) {
  const common = { conversationId, redo, ...part };
  const message = generationId
    ? ({ type: "undoGeneration", generationId, ...common } as const)
    : ({ type: "undoConversation", ...common } as const);

  // What changed while a command ran may be the user's own typing, so they see the list first.
  if (!redo && !part.paths) {
    const { byCommand, note } = await request({ ...message, preview: true });
    const text = [t("undoCommandText"), note].filter(Boolean).join("\n\n");
    const title = t(generationId ? "undoTitle" : "review.revertTitle");
    if (byCommand.length > 0 && !(await confirm({ title, text, paths: byCommand, agree: t("undoAgree") }))) return;
  }

  const { reverted, conflicts, note } = await request(message);
  const summary = t(redo ? "redone" : "undone", { n: reverted.length });
  if (conflicts.length > 0 || note) {
    const text = [note, conflicts.length > 0 && t("undoConflicts")].filter(Boolean).join("\n\n");
    void confirm({ title: summary, text, paths: conflicts });
  } else if (!part.paths || reverted.length === 0) {
    toast({ text: summary });
  }
}
