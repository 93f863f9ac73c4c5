// What the user has said of a chat's changes: which to keep, and comments on lines.

import { post } from "../composer/outbox";
import { translate as t } from "../i18n";
import type { NetChange } from "../protocol.generated";
import { rescueWords } from "../state/edits";
import {
  getState,
  setState,
  showScreen,
  useStore,
  type LineComment,
  type Notes,
  type State,
  type Tab,
} from "../state/store";

const NO_NOTES: Notes = { kept: [], comments: [] };
const MOST_KEPT = 5000;
const LONGEST_QUOTE = 200;

const notesOf = ({ notes }: State, { conversationId = "" }: Tab) => notes[conversationId] ?? NO_NOTES;

export const useNotes = (tab: Tab) => useStore((state) => notesOf(state, tab));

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

type Place = Omit<LineComment, "text">;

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

const quoted = ({ path, line, removed, code, text }: LineComment) =>
  `${path}:${line}${removed ? ` (${t("review.removedLine")})` : ""}\n> ${code}\n${text.trim()}`;

/** All that the user has typed in the review: the comments, and the commit's message. */
export function wordsInNotes(tab: Tab): string {
  const { comments, message = "" } = notesOf(getState(), tab);
  return [...written(comments).map(quoted), message].join("\n\n").trim();
}

/** Ends a review that cannot be finished. What was typed goes to the message box. */
export function rescueNotes(tab: Tab) {
  const words = wordsInNotes(tab);
  updateNotes(tab, () => ({ ...NO_NOTES, message: undefined }));
  if (words) rescueWords(tab, words);
}

export function sendComments(tab: Tab) {
  const comments = written(notesOf(getState(), tab).comments).map(quoted);
  if (comments.length === 0) return;
  post(tab, { type: "sendMessage", text: [t("review.prompt"), ...comments].join("\n\n"), attachments: [] });
  updateNotes(tab, () => ({ comments: [] }));
  showScreen("chat");
}
