// What holds a chat up, or needs a decision, other than an approval.

import { AppWindow, CircleDollarSign, Clock, FolderSymlink, Lock, SaveOff, ShieldAlert } from "lucide-react";
import { host } from "../host";
import { useLanguage, useTranslate } from "../i18n";
import { explain } from "../i18n/errors";
import { useFormat } from "../i18n/format";
import type { Binding, Folder } from "../protocol.generated";
import { tell } from "../session/requests";
import { statusOf } from "../state/status";
import { useChat, useStore, type Tab } from "../state/store";
import { openConversation } from "../tabs/actions";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { useLasting } from "../ui/time";
import { LockWait } from "./LockWait";

const FLICKER_MS = 300;

function SlotWait() {
  const t = useTranslate();
  const summaries = Object.values(useStore((state) => state.summaries));
  const asking = summaries.filter(({ status }) => status === "waiting_user");
  return (
    <Callout icon={Clock} role="status">
      <span>
        {t("waitingForSlot")} {asking.length > 0 && t("slotsAwaitingUser", { n: asking.length })}
      </span>
      {asking[0] && (
        <div className="buttons">
          <Button onClick={() => openConversation(asking[0]!.id)}>{t("openHolder")}</Button>
        </div>
      )}
    </Callout>
  );
}

function SpendingQuestion({ generationId, spentUsd }: { generationId: string; spentUsd: number }) {
  const t = useTranslate();
  const format = useFormat();
  const answer = (proceed: boolean) => tell({ type: "answerSpendingLimit", generationId, proceed });
  return (
    <Callout icon={CircleDollarSign} tone="warning" role="alert">
      {t("spendingQuestion", { spent: format.dollars(spentUsd) })}
      <div className="buttons">
        <Button primary onClick={() => answer(true)}>
          {t("keepGoing")}
        </Button>
        <Button onClick={() => answer(false)}>{t("endTurn")}</Button>
      </div>
    </Callout>
  );
}

/** Not its `uri` or `revision`: an imported chat may have others for the same folders. */
const foldersOf = ({ folders }: Binding) =>
  folders
    .map(({ uri }) => uri)
    .sort()
    .join("\n");

function WithheldMode({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const mode = useChat(tab, (chat) => chat.withheldMode);
  const choices = useChat(tab, (chat) => chat.choices);
  const byDefault = useStore((state) => state.runtime?.settings.mode);
  const { conversationId } = tab;
  const inForce = choices?.mode ?? byDefault;
  if (!conversationId || !mode || !inForce) return null;
  const names = { own: t(`mode.${mode}`), inForce: t(`mode.${inForce}`) };
  const choose = (mode: typeof inForce) =>
    tell({ type: "updateConversation", conversationId, choices: { ...choices, mode } });
  return (
    <Callout icon={ShieldAlert} tone="warning" role="status">
      {t("modeWithheld", names)}
      <div className="buttons">
        <Button onClick={() => choose(mode)}>{t("useMode", { mode: names.own })}</Button>
        <Button onClick={() => choose(inForce)}>{t("keepMode", { mode: names.inForce })}</Button>
      </div>
    </Callout>
  );
}

function OtherWorkspace({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const here = useStore((state) => state.runtime?.workspace);
  const there = useChat(tab, (chat) => chat.workspaceBinding);
  const { conversationId } = tab;
  if (!conversationId || !here || !there || foldersOf(here) === foldersOf(there)) return null;
  const isOpen = ({ uri }: Folder) => here.folders.some((open) => `${uri}/`.startsWith(`${open.uri}/`));
  return (
    <Callout icon={FolderSymlink}>
      <span title={there.uri}>{t("otherWorkspace", { name: there.name })}</span>
      {host.editor && !there.folders.every(isOpen) && <span>{t("onlyReadsElsewhere")}</span>}
      <div className="buttons">
        <Button onClick={() => tell({ type: "updateConversation", conversationId, rebind: true })}>
          {t("rebind")}
        </Button>
      </div>
    </Callout>
  );
}

export function Waits({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const phase = useChat(tab, (chat) => chat.phase);
  const unsaved = useChat(tab, (chat) => !chat.saved);
  const language = useLanguage();
  const saveError = useChat(tab, (chat) => chat.saveError);
  const status = useStore((state) => statusOf(state, tab));
  const queued = useLasting(status === "queued", FLICKER_MS);
  const locked = useLasting(phase?.phase === "waiting_lock", FLICKER_MS);
  return (
    <>
      {unsaved && (
        <Callout icon={SaveOff} tone="warning" role="alert">
          <span>
            <strong>{t("notSaved")}</strong> {t("notSavedText")}
          </span>
          {saveError && <span className="muted">{explain(saveError, language)}</span>}
        </Callout>
      )}
      <OtherWorkspace tab={tab} />
      <WithheldMode tab={tab} />
      {status === "elsewhere" && (
        <Callout icon={AppWindow} role="status">
          {t("runningElsewhere")}
        </Callout>
      )}
      {queued && <SlotWait />}
      {locked &&
        (phase?.holder ? <LockWait holder={phase.holder} /> : <Callout icon={Lock}>{t("state.waiting_lock")}</Callout>)}
      {phase?.spentUsd !== undefined && (
        <SpendingQuestion generationId={phase.generationId} spentUsd={phase.spentUsd} />
      )}
    </>
  );
}
