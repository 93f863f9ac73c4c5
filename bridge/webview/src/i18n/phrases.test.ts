import { expect, test } from "vitest";
import { CHAT } from "./chat";
import { CODES } from "./codes";
import { HISTORY } from "./history";
import { MERGING } from "./merging";
import { PLAN } from "./plan";
import { REVIEW } from "./review";
import { RULES } from "./rules";
import { SCREENS } from "./screens";
import { STATUS } from "./status";
import { TOOLS } from "./tools";

const entries = [CHAT, CODES, HISTORY, MERGING, PLAN, REVIEW, RULES, SCREENS, STATUS, TOOLS].flatMap((table) =>
  Object.entries<readonly string[]>(table),
);

test("no key is in two tables", () => {
  expect(new Set(entries.map(([key]) => key)).size).toBe(entries.length);
});

test("translations fill in the same values as the English", () => {
  const names = (phrase: string) => [...new Set(phrase.match(/\{\w+\}/g))].sort().join();
  // In English a notice is the runtime's own text.
  const differing = entries.filter(
    ([key, phrases]) => !key.startsWith("notice.") && new Set(phrases.map(names)).size > 1,
  );
  expect(differing).toEqual([]);
});
