// What models write beyond CommonMark: formulas and task lists.

import type { MarkdownIt, StateBlock, StateCore, StateInline } from "markdown-it";

/** Lengths are bounded, so that a text full of openers takes linear time. */
const INLINE_FORMULA = new RegExp(
  [
    /\\\(([^`]{1,1000}?)\\\)/,
    /\$\$([^$`]{1,1000})\$\$/,
    // Prices and shell variables are no formulas: "$5-$10", "$HOME/$USER", "$a and $b".
    /(?<![\w$])\$(?!\s)([^$`\n]{1,1000})(?<![\s\\])\$(?![\w{(])/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "y",
);
const BLOCK_CLOSERS: Record<string, string> = { $$: "$$", "\\[": "\\]" };
const MOST_FORMULA_LINES = 100;
const TASK = /^\[([ xX])\]\s+/;

function inlineFormula(state: StateInline, silent: boolean): boolean {
  INLINE_FORMULA.lastIndex = state.pos;
  const match = INLINE_FORMULA.exec(state.src);
  if (!match || INLINE_FORMULA.lastIndex > state.posMax) return false;
  if (!silent) state.push("formula", "", 0).content = match[1] ?? match[2] ?? match[3]!;
  state.pos += match[0].length;
  return true;
}

/** From a line that starts with an opener to one that ends with its closer, with no blank line between. */
function blockFormula(state: StateBlock, first: number, end: number, silent: boolean): boolean {
  const lineAt = (line: number) => state.src.slice(state.bMarks[line]! + state.tShift[line]!, state.eMarks[line]);
  const closer = BLOCK_CLOSERS[lineAt(first).slice(0, 2)];
  if (!closer) return false;
  const lines = [];
  for (let line = first; line < Math.min(end, first + MOST_FORMULA_LINES) && !state.isEmpty(line); line++) {
    const [text, ...after] = lineAt(line)
      .slice(line === first ? 2 : 0)
      .trimEnd()
      .split(closer);
    lines.push(text);
    if (after.length === 0) continue;
    if (after.length > 1 || after[0]) return false;
    if (silent) return true;
    state.line = line + 1;
    Object.assign(state.push("formula", "", 0), { content: lines.join("\n"), map: [first, state.line] });
    return true;
  }
  return false;
}

function markTasks({ tokens, Token }: StateCore) {
  tokens.forEach(({ children }, index) => {
    const text = tokens[index - 2]?.type === "list_item_open" ? children?.[0] : undefined;
    const match = text?.type === "text" && TASK.exec(text.content);
    if (!match) return;
    text.content = text.content.slice(match[0].length);
    children!.unshift(Object.assign(new Token("task", "", 0), { content: match[1]!.trim() }));
  });
}

export function extensions(markdown: MarkdownIt) {
  markdown.inline.ruler.before("escape", "formula", inlineFormula);
  markdown.block.ruler.after("fence", "formula", blockFormula, { alt: ["paragraph", "blockquote", "list"] });
  markdown.core.ruler.push("tasks", markTasks);
}
