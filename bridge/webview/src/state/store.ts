import { create } from "zustand";
import type { Chat } from "../chat/fold";
import type {
  Attachment,
  Choices,
  CompactConversation,
  ContinueGeneration,
  Job,
  RetryGeneration,
  SendMessage,
  SettingsState,
  SteerGeneration,
  Summary,
} from "../protocol.generated";
import type { ConnectionState } from "../vscode-messages";

export interface Tab {
  key: string;
  /** Absent in a new chat, until its first prompt is stored. */
  conversationId?: string;
  title: string;
  /** Unknown until the conversation has been loaded. */
  private?: boolean;
  /** What the pickers of a new chat are set to. */
  choices?: Choices;
  /** What a new chat is to be, if the user has departed from the default. */
  isolated?: boolean;
  selectedAt?: number;
  loadError?: string;
}

export interface Draft {
  text: string;
  attachments: Attachment[];
}

/** What is being edited or answered: a queued prompt, a sent one, a title, or a call that is to be rejected. */
export interface Subject {
  conversationId: string;
  kind: "queued" | "prompt" | "title" | "call";
  id: string;
}

/** Text in a box other than the message box. It is kept here, since components come and go. */
export interface Edit extends Subject {
  initial: string;
  text: string;
}

/** A prompt that the runtime has not acknowledged yet. */
export interface Outgoing {
  tabKey: string;
  request: SendMessage | SteerGeneration | ContinueGeneration | RetryGeneration | CompactConversation;
}

export interface Toast {
  id: string;
  text: string;
  tone?: "error" | "attention";
  /** The id of a conversation. Opening it dismisses the toast. */
  about?: string;
  action?: { label: string; run: () => void };
}

export interface Confirmation {
  title: string;
  text: string;
  paths?: string[];
  /** Paragraphs that follow the list. */
  notes?: string[];
  /** The label of the button that agrees. Without one, the dialog only informs. */
  agree?: string;
  answer: (agreed: boolean) => void;
}

/** One turn's changes, or else those of the whole conversation. */
export interface Scope {
  conversationId: string;
  generationId?: string;
}

export interface LineComment {
  path: string;
  /** In the new file, or in the old one if the line was removed. */
  line: number;
  removed: boolean;
  code: string;
  text: string;
}

/** A review in progress. */
export interface Notes {
  /** The ids of hunks, and of files that have none. */
  kept: string[];
  comments: LineComment[];
  /** The commit's, if the user has edited it. */
  message?: string;
}

export type Screen = "chat" | "history" | "settings" | "changes" | "actors";

export interface State {
  connection: ConnectionState;
  connectionDetail?: string;
  runtime?: SettingsState;
  screen: Screen;
  /** VS Code keeps the page of a hidden view, whose document does not know. */
  hidden?: boolean;
  tabs: Tab[];
  currentKey: string;
  /** By conversation id. */
  chats: Record<string, Chat>;
  /** By conversation id. One that is not here is idle. */
  summaries: Record<string, Summary>;
  jobs: Job[];
  /** By tab key. */
  drafts: Record<string, Draft>;
  edits: Edit[];
  /** By conversation id. */
  notes: Record<string, Notes>;
  reviewing?: Scope;
  /** The command that must pass before a merge, by workspace. */
  checks: Record<string, string>;
  uploads: { tabKey: string; name: string }[];
  outbox: Outgoing[];
  toasts: Toast[];
  confirmation?: Confirmation;
  /** For screen readers. */
  announcement: string;
}

export const NO_DRAFT: Draft = { text: "", attachments: [] };

export const blankTab = (): Tab => ({ key: crypto.randomUUID(), title: "" });

export const useStore = create<State>(() => {
  const tab = blankTab();
  return {
    connection: "starting",
    screen: "chat",
    tabs: [tab],
    currentKey: tab.key,
    chats: {},
    summaries: {},
    jobs: [],
    drafts: {},
    edits: [],
    notes: {},
    checks: {},
    uploads: [],
    outbox: [],
    toasts: [],
    announcement: "",
  };
});

export const { getState, setState } = useStore;

export const currentTab = (state: State): Tab => state.tabs.find((tab) => tab.key === state.currentKey)!;
export const tabOf = (state: State, id: string) => state.tabs.find((tab) => tab.conversationId === id);
export const chatOf = (state: State, tab: Tab): Chat | undefined => state.chats[tab.conversationId ?? ""];

/** Reads from a tab's chat, and renders again only when what was read changes. */
export function useChat<T>(tab: Tab, read: (chat: Chat) => T): T | undefined {
  return useStore((state) => {
    const chat = chatOf(state, tab);
    return chat && read(chat);
  });
}

export const isSending = ({ outbox }: State, tab: Tab) => outbox.some(({ tabKey }) => tabKey === tab.key);

export function updateTab(key: string | undefined, changes: Partial<Tab>) {
  setState(({ tabs }) => ({ tabs: tabs.map((tab) => (tab.key === key ? { ...tab, ...changes } : tab)) }));
}

export function updateDraft(key: string, change: (draft: Draft) => Partial<Draft>) {
  setState(({ drafts }) => {
    const draft = drafts[key] ?? NO_DRAFT;
    return { drafts: { ...drafts, [key]: { ...draft, ...change(draft) } } };
  });
}

/** Puts words that have lost their place ahead of those in the message box. */
export function returnToDraft(key: string, text: string, attachments: Attachment[] = []) {
  updateDraft(key, (draft) => ({
    text: [text, draft.text].filter(Boolean).join("\n\n"),
    attachments: [...attachments, ...draft.attachments],
  }));
}

export const isEmpty = (draft = NO_DRAFT) => !draft.text.trim() && draft.attachments.length === 0;

/** Whether the user is looking at this conversation, on one of these screens. */
export function isInSight(conversationId: string, screens: Screen[] = ["chat"]): boolean {
  const state = getState();
  return !state.hidden && screens.includes(state.screen) && currentTab(state).conversationId === conversationId;
}

export const showScreen = (screen: Screen) => setState({ screen, reviewing: undefined });
