import type { Message, Text, ToolCall } from "../protocol.generated";
import { rejoined } from "./fold";

export type Step = Text | ToolCall;

/** Prose, the call that starts a subagent, or the thinking and tool calls that lie together between two pieces of it. */
export type Segment = { id: string; text: string } | { id: string; call: ToolCall } | { id: string; steps: Step[] };

export const isCall = (step: Step): step is ToolCall => "toolCallId" in step;

export function segmentsOf({ id, timeline, toolCalls, content }: Message): Segment[] {
  if (timeline.length === 0) return content ? [{ id, text: content }] : [];
  const calls = new Map(toolCalls.map((call) => [`${call.round} ${call.toolCallId}`, call]));
  const segments: Segment[] = [];
  for (const event of rejoined(timeline)) {
    if (event.type === "content") {
      if (event.content.trim()) segments.push({ id: event.id, text: event.content });
      continue;
    }
    const steps =
      event.type === "tool-group"
        ? event.toolCallIds.flatMap((call) => calls.get(`${event.round} ${call}`) ?? [])
        : [event];
    for (const [index, step] of steps.entries()) {
      const last = segments.at(-1);
      if (isCall(step) && step.kind === "delegate") segments.push({ id: step.toolCallId, call: step });
      else if (last && "steps" in last) last.steps.push(step);
      else segments.push({ id: `${event.id} ${index}`, steps: [step] });
    }
  }
  return segments;
}
