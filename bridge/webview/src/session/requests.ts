import { host } from "../host";
import { languageOf, translate } from "../i18n";
import { explain, type Failure } from "../i18n/errors";
import type { Answer, AnswerTo, ClientMessage } from "../protocol.generated";
import { attempt } from "../state/feedback";
import { getState } from "../state/store";

export class Refused extends Error {
  constructor(readonly failure: Failure) {
    super(explain(failure, languageOf(getState())));
  }
}

/** No answer will come. The runtime may or may not have acted. */
export class Disconnected extends Error {
  constructor() {
    super(translate("notConnected"));
  }
}

const waiting = new Map<string, { resolve: (answer: Answer) => void; reject: (error: Error) => void }>();

export function request<M extends ClientMessage>(message: M): Promise<AnswerTo[M["type"]]> {
  return new Promise((resolve, reject) => {
    if (getState().connection !== "open") throw new Disconnected();
    const requestId = crypto.randomUUID();
    waiting.set(requestId, { resolve: resolve as (answer: Answer) => void, reject });
    host.send({ ...message, requestId });
  });
}

/** For a request whose effect arrives as events. */
export const tell = (message: ClientMessage) => attempt(request(message));

export function settle(answer: Answer) {
  const id = answer.requestId ?? "";
  if (answer.type === "requestRejected") waiting.get(id)?.reject(new Refused(answer));
  else waiting.get(id)?.resolve(answer);
  waiting.delete(id);
}

export function abandonRequests() {
  for (const { reject } of waiting.values()) reject(new Disconnected());
  waiting.clear();
}
