// The runtime's fold (whalepod_protocol/fold.py), as far as people see its result. Pure: it shares all that is unchanged.
// tests/protocol/test_folds.py feeds both the same streams.

import type { Failure } from "../i18n/errors";
import {
  LIVE_OUTPUT_LENGTH,
  type Conversation,
  type ConversationLoaded,
  type Delta,
  type DroppedTurn,
  type GenerationAccepted,
  type Message,
  type PhaseChanged,
  type RuntimeEvent,
  type StreamDone,
  type StreamError,
  type SubagentEvent,
  type Text,
  type TimelineEvent,
  type ToolCall,
  type Usage,
} from "../protocol.generated";

export interface Chat extends Conversation {
  /** The index of the first of `messages`; above 0 if there are earlier pages. */
  start: number;
  /** Kept apart from `messages`, so that a delta costs the same however long the history is. */
  running?: Message;
  phase?: PhaseChanged;
  saved: boolean;
  saveError?: Failure;
  withheldMode?: ConversationLoaded["withheldMode"];
}

/** The chat as loaded, keeping the earlier pages of `known` if they still join up. */
export function fromLoaded(loaded: ConversationLoaded, known?: Chat): Chat {
  const { conversation, start, phase, saved, withheldMode } = loaded;
  const last = conversation.messages.at(-1);
  const running = last?.generationStatus === "running" ? last : undefined;
  const page = running ? conversation.messages.slice(0, -1) : conversation.messages;
  const joint = known ? known.messages.findIndex((message) => message.id === page[0]?.id) : -1;
  const earlier = known?.messages.slice(0, Math.max(joint, 0)) ?? [];
  return {
    ...conversation,
    messages: [...earlier, ...page],
    start: start - earlier.length,
    running,
    phase,
    saved,
    withheldMode,
  };
}

export function withEarlier(chat: Chat, { conversation, start }: ConversationLoaded): Chat {
  if (start + conversation.messages.length !== chat.start) return chat;
  return { ...chat, start, messages: [...conversation.messages, ...chat.messages] };
}

export function apply(chat: Chat, event: RuntimeEvent): Chat {
  switch (event.type) {
    case "queueChanged":
      return { ...chat, queue: event.queue };
    case "saveStateChanged":
      return {
        ...chat,
        saved: event.saved,
        saveError: event.error ? { error: event.error, cause: event.cause } : undefined,
      };
    case "checkoutChanged":
      return { ...chat, checkout: event.checkout };
    case "conversationUpdated":
      return {
        ...chat,
        title: event.title ?? chat.title,
        choices: event.choices ?? chat.choices,
        withheldMode: event.choices ? undefined : chat.withheldMode,
        workspaceBinding: event.binding ?? chat.workspaceBinding,
        workspaceUri: event.binding?.uri ?? chat.workspaceUri,
      };
    case "conversationRewound": {
      // A turn that is not here lies on an earlier page, so all of this page goes.
      const index = Math.max(
        chat.messages.findIndex((message) => message.generationId === event.generationId),
        0,
      );
      const dropped = [...(chat.dropped ?? []), ...droppedTurns(chat.messages.slice(index), event.trashId)];
      return { ...chat, messages: chat.messages.slice(0, index), dropped };
    }
    case "undoChanged": {
      const undone = event.undone && !event.inPart;
      const isIt = (message: Message) => message.generationId === event.generationId && message.role === "assistant";
      return {
        ...chat,
        messages: chat.messages.map((each) => (isIt(each) ? { ...each, undone } : each)),
        dropped: chat.dropped?.map((turn) => (turn.generationId === event.generationId ? { ...turn, undone } : turn)),
      };
    }
    case "generationAccepted":
      if (chat.messages.findLast((message) => message.role === "user")?.id === event.prompt.id) return chat;
      return {
        ...chat,
        queue: chat.queue.filter((prompt) => prompt.clientRequestId !== event.clientRequestId),
        messages: [...chat.messages, event.prompt],
        running: begin(event),
        model: event.settings.model ?? chat.model,
      };
    default:
      if (!("generationId" in event) || chat.running?.generationId !== event.generationId) return chat;
      return applyToTurn(chat, chat.running, event);
  }
}

function applyToTurn(chat: Chat, answer: Message, event: RuntimeEvent): Chat {
  const change = (changes: Partial<Message>) => ({ ...chat, running: { ...answer, ...changes } });
  switch (event.type) {
    case "streamTimelineDelta":
      return change({ timeline: grow(answer.timeline, event) });
    case "streamTimelineReset":
      return change({ timeline: answer.timeline.filter(({ id }) => !event.eventIds.includes(id)) });
    case "streamTimelineCut":
      return change({
        timeline: answer.timeline.map((each) => (each.id === event.eventId ? { ...each, cut: true } : each)),
      });
    case "streamTimelineToolGroup":
      return change({
        timeline: [...answer.timeline, event.event],
        toolCalls: [...answer.toolCalls, ...event.toolCalls],
      });
    case "subagentEvent":
      return change({ subagents: applyToSubagent(chat, answer.subagents ?? [], event) });
    case "toolCallConfirmationRequired":
      if (event.toolCalls[0]?.subagentId) return chat;
      return change({
        toolCalls: event.toolCalls.reduce(
          (calls, { id, preview, canAlwaysAllow, risk, reason, scopes, conversationOnly, cause }) =>
            move(calls, id, {
              status: "awaiting_confirmation",
              question: { preview, canAlwaysAllow, risk, reason, scopes, conversationOnly, cause },
            }),
          answer.toolCalls,
        ),
      });
    case "toolCallStatus":
      return change({
        toolCalls: move(answer.toolCalls, event.toolCallId, {
          status: event.status,
          ...(event.access && { access: event.access }),
        }),
      });
    case "toolCallOutput":
      return change({
        toolCalls: changeCall(answer.toolCalls, event.toolCallId, ({ output = "" }) => ({
          output: (output + event.content).slice(-LIVE_OUTPUT_LENGTH),
        })),
      });
    case "toolCallResult": {
      const { status, result, changes, seen } = event;
      const outcome = { status, result, changes, seen, isError: status === "error" };
      return change({ toolCalls: move(answer.toolCalls, event.toolCallId, outcome) });
    }
    case "usageReported": {
      const { inputTokens, outputTokens } = event.usage;
      return {
        ...change({ usage: add(event.usage, answer.usage) }),
        usage: add(event.usage, chat.usage),
        contextTokens: event.purpose === "primary" && inputTokens ? inputTokens + outputTokens : chat.contextTokens,
      };
    }
    case "generationPhase":
      return { ...chat, phase: event.phase === "working" ? undefined : event };
    case "contextGathered":
      return change({ context: [...(answer.context ?? []), ...event.items] });
    case "generationNotice":
      return change({ notices: [...(answer.notices ?? []), event.notice] });
    case "streamDone":
    case "streamError":
      return {
        ...chat,
        messages: [...chat.messages, end(answer, event)],
        running: undefined,
        phase: undefined,
        saved: event.saved,
      };
    default:
      return chat;
  }
}

function begin({ answerId, prompt, generationId, settings }: GenerationAccepted): Message {
  return {
    id: answerId,
    role: "assistant",
    content: "",
    createdAt: prompt.createdAt,
    generationId,
    generationStatus: "running",
    planned: settings.mode === "plan" || undefined,
    timeline: [],
    toolCalls: [],
    transcript: [],
  };
}

/** Each is folded as a chat of one turn. */
function applyToSubagent(chat: Chat, answers: Message[], { subagentId, event }: SubagentEvent): Message[] {
  if (event.type === "generationAccepted") return [...answers, begin(event)];
  return answers.map((answer) => {
    if (answer.id !== subagentId) return answer;
    const { running, messages } = applyToTurn({ ...chat, messages: [], running: answer }, answer, event);
    return running ?? messages[0]!;
  });
}

/** The calls that wait for the user, the turn's own and its subagents'. */
export function askingCalls(answer?: Message): ToolCall[] {
  const answers = answer ? [answer, ...(answer.subagents ?? [])] : [];
  return answers.flatMap(({ toolCalls }) => toolCalls.filter(({ question }) => question));
}

function droppedTurns(messages: Message[], trashId = ""): DroppedTurn[] {
  return messages.flatMap(({ role, generationId = "", toolCalls, undone }) => {
    if (role !== "assistant") return [];
    const { clientRequestId = "" } = messages.find((prompt) => prompt.generationId === generationId)!;
    return { generationId, clientRequestId, trashId, changedFiles: toolCalls.some((call) => call.changes), undone };
  });
}

function grow(timeline: TimelineEvent[], { eventId: id, eventType: type, content }: Delta): TimelineEvent[] {
  const last = timeline.at(-1);
  if (last?.id !== id || last.type === "tool-group") return [...timeline, { id, type, content }];
  return timeline.with(-1, { ...last, content: last.content + content });
}

/** Some servers use a call's id again in a later round, so the latest call with the id is meant. */
function changeCall(calls: ToolCall[], id: string, change: (call: ToolCall) => Partial<ToolCall>): ToolCall[] {
  const index = calls.findLastIndex((call) => call.toolCallId === id);
  const call = calls[index];
  return call ? calls.with(index, { ...call, ...change(call) }) : calls;
}

function move(calls: ToolCall[], id: string, changes: Partial<ToolCall>): ToolCall[] {
  return changeCall(calls, id, () => ({ question: undefined, output: undefined, ...changes }));
}

/** The timeline as it is read: content that the output limit cut in two is one text. */
export function rejoined(timeline: TimelineEvent[]): TimelineEvent[] {
  const events: TimelineEvent[] = [];
  let unfinished: Text | undefined;
  for (const event of timeline) {
    if (event.type === "content") {
      if (!unfinished) events.push((unfinished = { ...event, content: "" }));
      unfinished.content += event.content;
      if (!event.cut) unfinished = undefined;
    } else {
      events.push(event);
      if (event.type === "tool-group") unfinished = undefined;
    }
  }
  return events;
}

function end(answer: Message, terminal: StreamDone | StreamError): Message {
  const content = rejoined(answer.timeline)
    .flatMap((event) => (event.type === "content" ? [event.content] : []))
    .join("\n\n");
  return terminal.type === "streamError"
    ? {
        ...answer,
        content,
        generationStatus: "error",
        error: terminal.error,
        errorCode: terminal.code,
        errorCause: terminal.cause,
      }
    : { ...answer, content, generationStatus: terminal.status, generationStopReason: terminal.reason };
}

function add(usage: Usage, total?: Usage): Usage {
  const sum = { ...usage };
  for (const key of Object.keys(sum) as (keyof Usage)[]) sum[key] += total?.[key] ?? 0;
  return sum;
}
