const DECEPTIVE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** Spells out the characters that could make a command, a name or a diff read differently from what it does. */
export function revealControls(text: string): string {
  return text.replace(DECEPTIVE, (each) => `⟨U+${each.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`);
}

/** A path for people to read: without the `./` that the runtime puts before it. */
export const readablePath = (path: string) => revealControls(path.replace(/^\.\/(?=.)/, ""));
