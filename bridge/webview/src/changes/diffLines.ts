import type { LineDiff, LineRun } from "../protocol.generated";

export interface DiffLine {
  kind: LineRun["kind"] | "gap";
  text: string;
  /** In the new file, or in the old one for a removed line. */
  number?: number;
}

/** The lines of all hunks, with a gap between two hunks. */
export function diffLines({ hunks }: LineDiff): DiffLine[] {
  const lines: DiffLine[] = [];
  for (const { oldStart, newStart, runs } of hunks) {
    let [oldAt, newAt] = [oldStart, newStart];
    if (lines.length > 0) lines.push({ kind: "gap", text: "⋯" });
    for (const { kind, text } of runs) {
      for (const line of text.replace(/\r?\n$/, "").split(/\r?\n/)) {
        lines.push({ kind, text: line, number: kind === "removed" ? oldAt : newAt });
        if (kind !== "added") oldAt++;
        if (kind !== "removed") newAt++;
      }
    }
  }
  return lines;
}
