import { Markdown } from "../markdown/Markdown";
import type { Message } from "../protocol.generated";
import type { Turn } from "./actions";
import { ActivityBlock } from "./ActivityBlock";
import { Checklist } from "./Checklist";
import { segmentsOf, type Segment } from "./segments";
import { Subagent } from "./Subagent";

interface Props {
  turn: Turn | undefined;
  /** The turn's answer, or a subagent's. */
  message: Message;
  segments?: Segment[];
  /** Whether it waits for nothing but the model or a call. */
  working: boolean;
}

export function AnswerBody({ turn, message, segments = segmentsOf(message), working }: Props) {
  const running = message.generationStatus === "running";
  const last = segments.at(-1);
  const todos = message.toolCalls.findLast(({ kind, status }) => kind === "todo" && status === "completed");
  const parts = segments.map((segment) => {
    if ("steps" in segment)
      return <ActivityBlock key={segment.id} steps={segment.steps} live={working && segment === last} />;
    if ("text" in segment)
      return <Markdown key={segment.id} text={segment.text} growing={running && segment === last} />;
    const answer = message.subagents?.find(({ id }) => id === segment.id);
    return (
      <Subagent key={segment.id} turn={turn} call={segment.call} answer={answer}>
        {answer && <AnswerBody turn={turn} message={answer} working={answer.generationStatus === "running"} />}
      </Subagent>
    );
  });
  return (
    <>
      {parts}
      {todos && <Checklist json={todos.arguments} />}
    </>
  );
}
