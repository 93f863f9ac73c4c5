import type { Token } from "markdown-it";
import { createElement, Fragment, memo, useMemo, useState, type CSSProperties, type ReactNode } from "react";
import { host } from "../host";
import { growingParser, parseBlocks, type Block } from "./blocks";
import { CodeBlock } from "./CodeBlock";
import { Formula } from "./Formula";
import "./markdown.css";

const WEB_ADDRESS = /^(https?:\/\/|mailto:)/i;
/** Emphasis can nest without end, and so overflow the stack. */
const DEEPEST_NESTING = 40;
const WORKSPACE_FILE = /^(\.\/[^\s:]*[^\s:/])(?::(\d+))?$/;

/** An answer is untrusted: only web addresses become links, and nothing is fetched for it. */
function Link({ href, children }: { href: string; children: ReactNode }) {
  if (!WEB_ADDRESS.test(href)) return children;
  return (
    <a
      href={href}
      title={href}
      rel="noreferrer"
      onClick={(event) => {
        event.preventDefault();
        // VS Code would open it a second time.
        event.stopPropagation();
        host.openLink(href);
      }}
    >
      {children}
    </a>
  );
}

function InlineCode({ text }: { text: string }) {
  const [, path, line] = WORKSPACE_FILE.exec(text) ?? [];
  if (!path || !host.editor) return <code>{text}</code>;
  const open = () => host.editor?.({ type: "vscode/openFile", path, line: line ? Number(line) : undefined });
  return (
    <button className="link" onClick={open}>
      <code>{text}</code>
    </button>
  );
}

const attribute = (token: Token, name: string) => String(token.attrGet(name) ?? "");

function leaf(token: Token, growing: boolean): ReactNode {
  switch (token.type) {
    case "inline":
      return render(token.children ?? [], growing);
    case "fence":
    case "code_block":
      return <CodeBlock code={token.content} language={token.info.trim().split(/[\s:]/)[0] ?? ""} growing={growing} />;
    case "code_inline":
      return <InlineCode text={token.content} />;
    case "formula":
      return <Formula tex={token.content} block={token.block} />;
    case "task":
      return <input type="checkbox" checked={token.content !== ""} disabled />;
    case "image":
      return <Link href={attribute(token, "src")}>{token.content || attribute(token, "src")}</Link>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}

function branch(token: Token, children: ReactNode): ReactNode {
  if (token.hidden) return children;
  switch (token.tag) {
    case "a":
      return <Link href={attribute(token, "href")}>{children}</Link>;
    case "ol":
      return <ol start={Number(attribute(token, "start") || 1)}>{children}</ol>;
    case "table":
      return (
        <div className="table">
          <table>{children}</table>
        </div>
      );
    case "th":
    case "td": {
      const textAlign = attribute(token, "style").split(":")[1] as CSSProperties["textAlign"];
      return createElement(token.tag, { style: { textAlign } }, children);
    }
    default:
      return createElement(token.tag, null, children);
  }
}

function render(all: Token[], growing: boolean): ReactNode {
  const tokens = all.filter(({ nesting, level }) => nesting === 0 || level < DEEPEST_NESTING);
  let index = 0;
  function siblings(): ReactNode[] {
    const nodes: ReactNode[] = [];
    for (let token = tokens[index++]; token && token.nesting >= 0; token = tokens[index++]) {
      const node = token.nesting > 0 ? branch(token, siblings()) : leaf(token, growing);
      nodes.push(<Fragment key={nodes.length}>{node}</Fragment>);
    }
    return nodes;
  }
  return siblings();
}

const BlockView = memo(function BlockView({ block, growing }: { block: Block; growing: boolean }) {
  return render(block, growing);
});

export const Markdown = memo(function Markdown({ text, growing = false }: { text: string; growing?: boolean }) {
  const [parseGrowing] = useState(growingParser);
  const blocks = useMemo(() => (growing ? parseGrowing : parseBlocks)(text), [text, growing, parseGrowing]);
  return (
    <div className="markdown">
      {blocks.map((block, index) => (
        <BlockView key={index} block={block} growing={growing && index === blocks.length - 1} />
      ))}
    </div>
  );
});
