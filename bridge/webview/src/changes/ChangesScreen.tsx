import { useTranslate } from "../i18n";
import type { Message } from "../protocol.generated";
import { useChat, type Tab } from "../state/store";
import { Screen } from "../ui/Screen";
import { ChangedFiles, changesOf } from "./ChangedFiles";
import { useDroppedChanges } from "./dropped";

/** The changes of every loaded turn, newest first, and then those of the turns that a retry dropped. */
export function ChangesScreen({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const settled = useChat(tab, (chat) => chat.messages) ?? [];
  const running = useChat(tab, (chat) => chat.running);
  const messages = running ? [...settled, running] : settled;
  const dropped = useDroppedChanges(tab);
  const turns = [...turnsWithChanges(messages), ...turnsWithChanges(dropped)];
  return (
    <Screen title={t("reviewChanges")}>
      {turns.length === 0 && <p className="muted">{t("noChanges")}</p>}
      {turns.map(({ answer, prompt }, index) => (
        <div key={answer.id} className="stack">
          <h2 className="truncate">{prompt?.task === "continue" ? t("task.continue") : prompt?.content}</h2>
          {dropped.includes(answer) && <p className="small muted">{t("droppedTurn")}</p>}
          <ChangedFiles tab={tab} message={answer} expanded={index === 0} />
        </div>
      ))}
    </Screen>
  );
}

function turnsWithChanges(messages: Message[]) {
  return messages
    .flatMap((answer, index) => (changesOf(answer).length > 0 ? [{ answer, prompt: messages[index - 1] }] : []))
    .reverse();
}
