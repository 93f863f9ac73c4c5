// A review is cut into pages, so that the document stays small however large the change is.

import type { NetChange } from "../protocol.generated";
import { diffLines, type DiffLine } from "./diffLines";

const ROWS_A_PAGE = 600;
const ROWS_A_PIECE = 200;
const ROWS_A_HEADING = 6;

/** A hunk, or part of a long one. */
export interface Piece {
  /** Which of its file's hunks. */
  index: number;
  lines: DiffLine[];
}

export interface FileOnPage {
  file: NetChange;
  pieces: Piece[];
  /** Whether the file ends on this page. */
  ends: boolean;
}

function piecesOf({ lines: diff }: NetChange): Piece[] {
  return (diff?.hunks ?? []).flatMap((hunk, index) => {
    const lines = diffLines({ ...diff!, hunks: [hunk] });
    return Array.from({ length: Math.ceil(lines.length / ROWS_A_PIECE) }, (_, n) => ({
      index,
      lines: lines.slice(n * ROWS_A_PIECE, (n + 1) * ROWS_A_PIECE),
    }));
  });
}

export function pagesOf(files: NetChange[]): FileOnPage[][] {
  const pages: FileOnPage[][] = [];
  let room = 0;
  for (const file of files) {
    const pieces = piecesOf(file);
    for (const piece of pieces.length > 0 ? pieces : [undefined]) {
      const rows = ROWS_A_HEADING + (piece?.lines.length ?? 0);
      if (rows > room) {
        pages.push([]);
        room = ROWS_A_PAGE;
      }
      room -= rows;
      const page = pages.at(-1)!;
      if (page.at(-1)?.file !== file) page.push({ file, pieces: [], ends: false });
      const shown = page.at(-1)!;
      const last = shown.pieces.at(-1);
      if (piece && last?.index === piece.index) last.lines.push(...piece.lines);
      else if (piece) shown.pieces.push(piece);
      shown.ends = piece === pieces.at(-1);
    }
  }
  return pages;
}
