/** `text`, with the words of a search marked. The runtime splits a query in the same way. */
export function Marked({ text, query }: { text: string; query: string }) {
  const words = [...query.matchAll(/"([^"]+)"|\S+/g)].map(([bare, quoted]) => quoted ?? bare);
  if (words.length === 0) return text;
  const literals = words.sort((a, b) => b.length - a.length).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${literals.join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
}
