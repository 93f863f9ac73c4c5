import { useEffect, useRef, useState } from "react";
import "temml/dist/Temml-Local.css";

/** In ems and in points. A formula must not cover the page. */
const LARGEST_SIZE: [number, number] = [20, 200];

/** Shows the TeX until it has been typeset, and for good if it cannot be. */
export function Formula({ tex, block }: { tex: string; block: boolean }) {
  const target = useRef<HTMLSpanElement>(null);
  const [typeset, setTypeset] = useState(false);
  useEffect(() => {
    const node = target.current!;
    // Temml builds MathML nodes, and refuses links, images and styles unless it is told to trust the text.
    import("temml")
      .then(({ default: temml }) => {
        temml.render(tex, node, { displayMode: block, throwOnError: true, maxSize: LARGEST_SIZE });
        // A `\label` becomes an id, which could be that of one of the page's own controls.
        for (const labelled of node.querySelectorAll("[id]")) labelled.removeAttribute("id");
      })
      .then(
        () => setTypeset(true),
        () => setTypeset(false),
      );
  }, [tex, block]);
  const Tag = block ? "div" : "span";
  return (
    <Tag className="formula">
      <span ref={target} hidden={!typeset} />
      {!typeset && <code>{tex}</code>}
    </Tag>
  );
}
