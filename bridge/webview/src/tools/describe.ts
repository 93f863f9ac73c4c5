import {
  Bot,
  Eye,
  FileInput,
  FileMinus,
  FilePen,
  FilePlus,
  FileText,
  Folder,
  Globe,
  ListChecks,
  Search,
  SquareTerminal,
  Wrench,
  type LucideIcon,
} from "lucide-react";
import type { PhraseKey, Translate } from "../i18n";
import { TOOLS } from "../i18n/tools";
import type { ToolCall } from "../protocol.generated";
import { revealControls } from "../ui/controls";

const ICONS: Record<NonNullable<ToolCall["kind"]>, LucideIcon> = {
  read: FileText,
  list: Folder,
  find: Search,
  search: Search,
  create: FilePlus,
  edit: FilePen,
  move: FileInput,
  delete: FileMinus,
  execute: SquareTerminal,
  job: SquareTerminal,
  web_search: Globe,
  fetch: Globe,
  consult: Eye,
  todo: ListChecks,
  delegate: Bot,
};

/** How the runtime's titles for a change begin. What follows is the real path, which the arguments may not be. */
const TITLES: [string, PhraseKey][] = [
  ["Run a command", "title.run"],
  ["Start a background job", "title.startJob"],
  ["Create ", "title.create"],
  ["Overwrite ", "title.overwrite"],
  ["Edit ", "title.edit"],
  ["Patch ", "title.edit"],
  ["Delete ", "title.delete"],
  ["Read ", "title.read"],
];

export function translateTitle(title: string, t: Translate): string {
  const [start, phrase] = TITLES.find(([start]) => title.startsWith(start)) ?? [];
  return phrase ? `${t(phrase)} ${title.slice(start?.length)}`.trim() : title;
}

const LONGEST_SUBJECT = 300;

/** The model's arguments may be anything, broken JSON included. */
function parse(json: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(json) as object) };
  } catch {
    return {};
  }
}

export function describeCall(call: ToolCall, t: Translate) {
  const { kind, subject: main } = call;
  const phrase =
    kind && ([`tool.${call.toolName}`, `kind.${kind}`].find((key) => key in TOOLS) as PhraseKey | undefined);
  const given = parse(call.arguments);
  const value = main ? given[main] : Object.values(given)[0];
  const whole = typeof value === "string" ? value : "";
  const verb = phrase ? t(phrase) : call.toolName;
  const subject = revealControls(whole.slice(0, LONGEST_SUBJECT));
  return {
    icon: (kind && ICONS[kind]) ?? Wrench,
    verb,
    subject,
    summary: `${verb} ${subject}`,
    command: main === "command" ? whole : "",
    prompt: kind === "delegate" && typeof given.prompt === "string" ? given.prompt : "",
    path: main === "path" && kind !== "list" ? whole : "",
    /** For a tool of no kind, only the arguments can say what it does. */
    details: kind
      ? ""
      : revealControls(Object.keys(given).length > 0 ? JSON.stringify(given, null, 2) : call.arguments),
  };
}
