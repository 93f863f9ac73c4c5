import type { LineDiff } from "../protocol";

export interface Labels {
  unchanged(first: number, last: number): string;
  cut: string;
  /** For a diff that does not tell how long the file is. */
  unknownEnd: string;
}

const ended = (text: string) => (text && !text.endsWith("\n") ? `${text}\n` : text);

/**
 * The text before and after a change, as far as it was recorded.
 * Each line that was not has a stand-in on both sides, since an editor numbers lines only by counting them.
 */
export function sidesOf({ hunks, cut, newLength, oldPath, newPath }: LineDiff, labels: Labels) {
  let [before, after, next] = ["", "", 1];

  function addToBoth(text: string) {
    before = ended(before) + text;
    after = ended(after) + text;
  }

  function skipTo(line: number) {
    if (line <= next) return;
    const label = `⋯ ${labels.unchanged(next, line - 1)} ⋯\n`;
    addToBoth(line === next + 1 ? label : label + "⋯\n".repeat(line - next - 2) + label);
    next = line;
  }

  for (const { newStart, runs } of hunks) {
    skipTo(newStart);
    for (const { kind, text } of runs) {
      if (kind !== "added") before += text;
      if (kind !== "removed") {
        after += text;
        next += text.split(/(?<=\n)/).length;
      }
    }
  }
  if (cut) addToBoth(`⋯ ${labels.cut} ⋯\n`);
  else if (newLength !== undefined) skipTo(newLength + 1);
  else if (oldPath && newPath) addToBoth(`⋯ ${labels.unknownEnd} ⋯\n`);
  return { before, after };
}
