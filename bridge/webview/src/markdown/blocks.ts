import MarkdownIt, { type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import { extensions } from "./extensions";

/** HTML in an answer stays text. Bare names such as `setup.py` are files here, not web addresses. */
const markdown = new MarkdownIt({ html: false, linkify: true }).use(cjkFriendly).use(extensions);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** The tokens of one top-level paragraph, list, table or code block. */
export type Block = Token[];

export function parseBlocks(text: string): Block[] {
  const blocks: Block[] = [];
  for (const token of markdown.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return blocks;
}

/** What follows a list or table may yet turn out to belong to it, so two blocks stay open. */
const OPEN_BLOCKS = 2;

/** Parses a text that only grows. Blocks that can no longer change are parsed once, and keep their identity. */
export function growingParser(): (text: string) => Block[] {
  let settled: Block[] = [];
  let settledLength = 0;
  return (text) => {
    const tail = text.slice(settledLength);
    const blocks = parseBlocks(tail);
    const all = [...settled, ...blocks];
    if (blocks.length > OPEN_BLOCKS) {
      const firstOpenLine = blocks.at(-OPEN_BLOCKS)?.[0]?.map?.[0] ?? 0;
      const lines = tail.split(/(?<=\n|\r(?!\n))/, firstOpenLine);
      settledLength += lines.join("").length;
      settled = all.slice(0, -OPEN_BLOCKS);
    }
    return all;
  };
}
