import { expect, test } from "vitest";
import { growingParser, parseBlocks, type Block } from "./blocks";

const TEXT = `# Title

Underlined
---
1. one

2. two
   - nested

\`\`\`py
a = 1

b = 2
\`\`\`
Then:
| a | b |
|---|--:|
| 1 | 2 |

> quoted
lazily

    indented

So:
$$
x
=
- y
$$
- [x] done

The end.`;

const shape = (blocks: Block[]) => blocks.map((block) => block.map(({ type, content }) => [type, content]));

test.each(["\n", "\r\n"])("a growing text parses as it would whole, wherever it is cut (%j)", (newline) => {
  const text = TEXT.replaceAll("\n", newline);
  const parse = growingParser();
  for (let end = 0; end <= text.length; end++) {
    expect(shape(parse(text.slice(0, end)))).toEqual(shape(parseBlocks(text.slice(0, end))));
  }
});

test.each([
  ["Let $x_1$ and \\( y^2 \\) be, and $$z$$.", ["x_1", " y^2 ", "z"]],
  ["即$a+b$的和", ["a+b"]],
  ["\\[\na\n= b\n\\]\n$$c$$", ["\na\n= b\n", "c"]],
  ["$$a$$ and then words\n\nMore", ["a"]],
  ["It costs 5$ and 6$, or $5-$10. Try $HOME/$USER, ${a}${b}, $(pwd)/$(date), `$a$` or \\$b\\$", []],
  ["$$\nnever closed", []],
])("the formulas in %j", (text, formulas) => {
  const tokens = parseBlocks(text)
    .flat()
    .flatMap((token) => token.children ?? token);
  expect(tokens.filter(({ type }) => type === "formula").map(({ content }) => content)).toEqual(formulas);
});

test("finished blocks are not parsed again", () => {
  const parse = growingParser();
  const [first] = parse(TEXT);
  expect(parse(`${TEXT} More.`)[0]).toBe(first);
});
