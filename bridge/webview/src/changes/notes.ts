// What the user has said of a chat's changes: which to keep, and comments on lines.

import { post } from "../composer/outbox";
import { translate as t } from "../i18n";
import type { NetChange } from "../protocol.generated";
import { getState, setState, showScreen, useStore, type LineComment, type Notes, type Tab } from "../state/store";

const NO_NOTES: Notes = { kept: [], comments: [] };
const MOST_KEPT = 5000;
const LONGEST_QUOTE = 200;

export const useNotes = ({ conversationId = "" }: Tab) => useStore(({ notes }) => notes[conversationId] ?? NO_NOTES);

export function updateNotes({ conversationId = "" }: Tab, change: (notes: Notes) => Partial<Notes>) {
  setState(({ notes }) => {
    const before = notes[conversationId] ?? NO_NOTES;
    return { notes: { ...notes, [conversationId]: { ...before, ...change(before) } } };
  });
}

/** What is kept or reverted as one: each hunk, or else the file. An id lapses when the change is another. */
export function unitsOf({ path, kind, state, lines, hunks }: NetChange): NonNullable<NetChange["hunks"]> {
  if (hunks?.length) return hunks;
  let hash = 0;
  for (const character of JSON.stringify([kind, lines])) hash = (Math.imul(hash, 31) + character.codePointAt(0)!) | 0;
  return [{ id: `${path} ${hash}`, state }];
}

export function setKept(tab: Tab, ids: string[], keep: boolean) {
  updateNotes(tab, ({ kept }) => ({
    kept: [...kept.filter((id) => !ids.includes(id)), ...(keep ? ids : [])].slice(-MOST_KEPT),
  }));
}

export type Place = Omit<LineComment, "text">;

export const placeOf = (path: string, { kind, number = 0, text }: { kind: string; number?: number; text: string }) => ({
  path,
  line: number,
  removed: kind === "removed",
  code: text.slice(0, LONGEST_QUOTE),
});

export const isAt = (a: Place, b: Place) =>
  a.line === b.line && a.path === b.path && a.removed === b.removed && a.code === b.code;

export function setComment(tab: Tab, place: Place, text: string | undefined) {
  updateNotes(tab, ({ comments }) => ({
    comments: [...comments.filter((each) => !isAt(each, place)), ...(text === undefined ? [] : [{ ...place, text }])],
  }));
}

/** Those with words in them, in the order of the files. */
export const written = (comments: LineComment[]) =>
  comments.filter(({ text }) => text.trim()).sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);

export function sendComments(tab: Tab) {
  const comments = written(getState().notes[tab.conversationId ?? ""]?.comments ?? []).map(
    ({ path, line, removed, code, text }) =>
      `${path}:${line}${removed ? ` (${t("review.removedLine")})` : ""}\n> ${code}\n${text.trim()}`,
  );
  if (comments.length === 0) return;
  post(tab, { type: "sendMessage", text: [t("review.prompt"), ...comments].join("\n\n"), attachments: [] });
  updateNotes(tab, () => ({ comments: [] }));
  showScreen("chat");
}
