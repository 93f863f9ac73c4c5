import { expect, test } from "vitest";
import type { DiffHunk } from "../protocol.generated";
import { diffLines } from "./diffLines";

test("lines have the numbers of their file, and a gap parts two hunks", () => {
  const hunks: DiffHunk[] = [
    {
      oldStart: 4,
      newStart: 4,
      runs: [
        { kind: "same", text: "select\n" },
        { kind: "removed", text: "-- old\n" },
        { kind: "added", text: "++ new\n\n" },
      ],
    },
    { oldStart: 20, newStart: 21, runs: [{ kind: "removed", text: "last" }] },
  ];
  expect(diffLines({ hunks, added: 2, removed: 2 })).toEqual([
    { kind: "same", text: "select", number: 4 },
    { kind: "removed", text: "-- old", number: 5 },
    { kind: "added", text: "++ new", number: 5 },
    { kind: "added", text: "", number: 6 },
    { kind: "gap", text: "⋯" },
    { kind: "removed", text: "last", number: 20 },
  ]);
});
