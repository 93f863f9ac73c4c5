import { Play } from "lucide-react";
import { useState } from "react";
import { post } from "../composer/outbox";
import { useTranslate } from "../i18n";
import { request } from "../session/requests";
import { attempt } from "../state/feedback";
import { isSending, useChat, useStore, type Tab } from "../state/store";
import { Button } from "../ui/buttons";

/** Under a plan: leaves plan mode for the user's usual one, and tells the model to go ahead. */
export function StartPlan({ tab, conversationId }: { tab: Tab; conversationId: string }) {
  const t = useTranslate();
  const [switching, setSwitching] = useState(false);
  const usual = useStore((state) => state.runtime?.settings.mode ?? "default");
  const choices = useChat(tab, (chat) => chat.choices);
  const queued = useChat(tab, (chat) => chat.queue.length > 0);
  const sending = useStore((state) => isSending(state, tab));
  if (queued || sending) return null;
  const present = choices?.mode ?? usual;
  const mode = [present, usual].find((each) => each !== "plan") ?? "default";

  async function start() {
    setSwitching(true);
    await request({ type: "updateConversation", conversationId, choices: { ...choices, mode } });
    post(tab, { type: "sendMessage", text: t("startPlanPrompt") });
  }
  return (
    <div className="buttons">
      <Button
        primary
        icon={Play}
        disabled={switching}
        onClick={() => attempt(start().finally(() => setSwitching(false)))}
      >
        {t("startPlan")}
      </Button>
      {mode !== present && <span className="small muted">{t("startPlanMode", { mode: t(`mode.${mode}`) })}</span>}
    </div>
  );
}
