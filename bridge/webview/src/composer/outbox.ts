// A prompt is always in one of three places: the draft, this outbox, or the runtime's store.

import { adopt, load } from "../chat/loading";
import { translate as t } from "../i18n";
import type { Attachment } from "../protocol.generated";
import { Disconnected, request } from "../session/requests";
import { complain, confirm } from "../state/feedback";
import { chatOf, getState, returnToDraft, setState, tabOf, updateTab, type Outgoing, type Tab } from "../state/store";
import { removeTab, select } from "../tabs/actions";
import { lossCheck } from "./attachments";

type WithoutId<R> = R extends unknown ? Omit<R, "clientRequestId"> : never;

const inFlight = new Set<Outgoing>();

export function post(tab: Tab, prompt: WithoutId<Outgoing["request"]>) {
  const outgoing = { tabKey: tab.key, request: { ...prompt, clientRequestId: crypto.randomUUID() } };
  setState(({ outbox }) => ({ outbox: [...outbox, outgoing] }));
  deliver();
}

/** Sends each tab's oldest prompt. The next one waits, since the first may be what creates the conversation. */
export function deliver() {
  const { outbox, connection } = getState();
  if (connection !== "open") return;
  for (const outgoing of outbox) {
    const oldest = outbox.find(({ tabKey }) => tabKey === outgoing.tabKey);
    if (outgoing === oldest && !inFlight.has(outgoing)) void send(outgoing);
  }
}

export const textOf = ({ request }: Outgoing) => ("text" in request ? (request.text ?? "") : "");

async function send(outgoing: Outgoing) {
  const tab = getState().tabs.find(({ key }) => key === outgoing.tabKey)!;
  inFlight.add(outgoing);
  try {
    const check = lossCheck(attachmentsOf(tab, outgoing.request));
    if (!check || (await acceptsLoss((await request(check)).lost))) await submit(tab, outgoing.request);
    else giveBack(outgoing);
  } catch (error) {
    // It is sent again under the same id, which starts nothing twice.
    if (error instanceof Disconnected) return;
    giveBack(outgoing);
    complain(error);
    // It may have been refused for a turn that another window made, which the user should see.
    if (outgoing.request.type === "retryGeneration") load(outgoing.request.conversationId);
  } finally {
    inFlight.delete(outgoing);
  }
  setState(({ outbox }) => ({ outbox: outbox.filter((each) => each !== outgoing) }));
  deliver();
}

async function submit(tab: Tab, prompt: Outgoing["request"]) {
  if (prompt.type === "sendMessage") {
    const conversationId = tab.conversationId ?? (tab.private ? await renewPrivateChat(tab) : undefined);
    prompt = {
      ...prompt,
      conversationId,
      ...(!tab.conversationId && { choices: tab.choices, isolated: tab.isolated }),
    };
  }
  const { conversationId } = await request(prompt);
  if (!tab.conversationId) bind(tab, conversationId);
}

function attachmentsOf(tab: Tab, prompt: Outgoing["request"]): Attachment[] {
  if (prompt.type !== "retryGeneration") return ("attachments" in prompt && prompt.attachments) || [];
  const messages = chatOf(getState(), tab)?.messages;
  return messages?.find(({ generationId }) => generationId === prompt.generationId)?.attachments ?? [];
}

async function acceptsLoss(lost: Attachment[]): Promise<boolean> {
  const paths = lost.map(({ name }) => name);
  const question = { title: t("lostTitle"), text: t("lostText"), paths, agree: t("sendWithout") };
  return lost.length === 0 || confirm(question);
}

/** A private chat ends with its runtime. A draft that outlived it must not land in a stored conversation. */
async function renewPrivateChat(tab: Tab): Promise<string> {
  const loaded = await request({ type: "newConversation", private: true });
  updateTab(tab.key, { conversationId: loaded.conversation.id });
  adopt(loaded);
  return loaded.conversation.id;
}

function bind(tab: Tab, conversationId: string) {
  // The list of active conversations can name a new one before its acknowledgement does.
  const twin = tabOf(getState(), conversationId);
  updateTab(tab.key, { conversationId });
  if (twin && twin.key !== tab.key) {
    if (twin.key === getState().currentKey) select(tab);
    removeTab(twin);
  }
  load(conversationId);
}

function giveBack(outgoing: Outgoing) {
  const attachments = "attachments" in outgoing.request ? outgoing.request.attachments : [];
  returnToDraft(outgoing.tabKey, textOf(outgoing), attachments);
}
