import type { Notice } from "../protocol.generated";
import { getState, useStore, type State } from "../state/store";
import { CHAT } from "./chat";
import { CODES } from "./codes";
import { explain } from "./errors";
import { HISTORY } from "./history";
import { MERGING } from "./merging";
import { PLAN } from "./plan";
import { REVIEW } from "./review";
import { RULES } from "./rules";
import { SCREENS } from "./screens";
import { STATUS } from "./status";
import { TOOLS } from "./tools";

const LANGUAGES = ["en", "es", "zh"] as const;
const PHRASES = {
  ...CHAT,
  ...CODES,
  ...HISTORY,
  ...MERGING,
  ...PLAN,
  ...REVIEW,
  ...RULES,
  ...SCREENS,
  ...STATUS,
  ...TOOLS,
};

export type Language = (typeof LANGUAGES)[number];
export type PhraseKey = keyof typeof PHRASES;
export type Translate = (key: PhraseKey, values?: Record<string, string | number>) => string;

// The extension writes VS Code's language into the page.
const HOST_LANGUAGE = (document.documentElement.lang || navigator.language).slice(0, 2).toLowerCase();

export function languageOf({ runtime }: State): Language {
  const chosen = runtime?.settings.language ?? "auto";
  return chosen === "auto" ? (LANGUAGES.find((language) => language === HOST_LANGUAGE) ?? "en") : chosen;
}

function translator(column: 0 | 1 | 2): Translate {
  return (key, values = {}) => {
    // A newer runtime may send a code that this page does not know.
    const forms = (key in PHRASES ? PHRASES[key][column] : key).split("|");
    const form = values.n === 1 ? forms[0] : forms.at(-1);
    return form!.replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));
  };
}

const TRANSLATORS: Record<Language, Translate> = { en: translator(0), es: translator(1), zh: translator(2) };

/** For code outside components. */
export const translate: Translate = (key, values) => TRANSLATORS[languageOf(getState())](key, values);

export const useLanguage = () => useStore(languageOf);
export const useTranslate = () => TRANSLATORS[useLanguage()];

/** A notice's code says what kind of thing happened, and its cause the rest. In English its text says both. */
export function wordNotice({ code, text, cause }: Notice, language: Language): string {
  const detail = cause && language !== "en" ? explain({ error: text, cause }, language) : text;
  return TRANSLATORS[language](`notice.${code}`, { text: detail });
}
