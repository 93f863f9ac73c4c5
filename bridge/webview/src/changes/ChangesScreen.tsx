import { Redo2, Undo2 } from "lucide-react";
import { useMemo, useState } from "react";
import { useTranslate } from "../i18n";
import { CheckoutReview } from "../merging/CheckoutReview";
import type { Message } from "../protocol.generated";
import { setState, useChat, useStore, type Scope, type Tab } from "../state/store";
import { Button } from "../ui/buttons";
import { Screen } from "../ui/Screen";
import { changesOf } from "./ChangedFiles";
import { useDroppedChanges } from "./dropped";
import { canBringBack, canRevert } from "./parts";
import { Review } from "./Review";
import { undo, useChanges, useUndoUnderWay } from "./undo";
import { UndoWait } from "./UndoWait";

const UNMERGED = "unmerged";

/** The review of what the whole chat has changed, or one of its turns, or what an isolated chat has not merged. */
export function ChangesScreen({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const { conversationId } = tab;
  const chosen = useStore(({ reviewing }) => (reviewing?.conversationId === conversationId ? reviewing : undefined));
  const scope = chosen ?? (conversationId ? { conversationId } : undefined);
  const messages = useChat(tab, (chat) => chat.messages) ?? [];
  const runningChanges = useChat(tab, ({ running }) => running && changesOf(running).length);
  const dropped = useDroppedChanges(tab);
  const turns = [...turnsWithChanges(messages), ...turnsWithChanges(dropped)];
  const isolated = useChat(tab, (chat) => !!chat.checkout);
  const unmerged = isolated && !chosen;
  const revision = `${messages.length} ${runningChanges}`;
  return (
    <Screen title={unmerged && tab.title ? tab.title : t("reviewChanges")}>
      {conversationId && turns.length > 0 && (
        <select
          className="field truncate"
          aria-label={t("review.scope")}
          value={unmerged ? UNMERGED : (chosen?.generationId ?? "")}
          onChange={({ target }) =>
            setState({
              reviewing:
                target.value === UNMERGED ? undefined : { conversationId, generationId: target.value || undefined },
            })
          }
        >
          {isolated && <option value={UNMERGED}>{t("merge.scope")}</option>}
          <option value="">{t("review.wholeChat")}</option>
          {turns.map(({ answer, prompt, continued }) => (
            <option key={answer.id} value={answer.generationId}>
              {dropped.includes(answer) && `${t("droppedTurn")}: `}
              {[continued && t("task.continue"), prompt?.content.slice(0, 80)].filter(Boolean).join(": ")}
            </option>
          ))}
        </select>
      )}
      {conversationId && isolated === undefined ? (
        <span className="spinner" />
      ) : conversationId && unmerged ? (
        <CheckoutReview key={conversationId} tab={tab} id={conversationId} revision={revision} />
      ) : scope ? (
        <ScopeReview key={scope.generationId ?? conversationId} tab={tab} scope={scope} revision={revision} />
      ) : (
        <p className="muted">{t("noChanges")}</p>
      )}
    </Screen>
  );
}

function ScopeReview({ tab, scope, revision }: { tab: Tab; scope: Scope; revision: string }) {
  const t = useTranslate();
  const { files: listed, error } = useChanges(scope, {}, revision);
  const [wanted, setWanted] = useState<string>();
  const fetched = useChanges(wanted ? scope : undefined, { paths: [wanted ?? ""] }, revision).files?.[0];
  const files = useMemo(() => listed?.map((file) => (file.path === fetched?.path ? fetched : file)), [listed, fetched]);
  const busy = !!useUndoUnderWay(scope);
  if (error) return <p className="danger">{error}</p>;
  if (!files) return <span className="spinner" />;
  return (
    <Review
      tab={tab}
      files={files}
      undo={(redo, part) => undo(scope, redo, part)}
      fetchDiff={setWanted}
      notice={<UndoWait scope={scope} />}
      actions={
        <>
          {files.some(({ state }) => canBringBack(state)) && (
            <Button icon={Redo2} aria-busy={busy} onClick={() => undo(scope, true)}>
              {t("review.bringBackAll")}
            </Button>
          )}
          {files.some(({ state }) => canRevert(state)) && (
            <Button icon={Undo2} aria-busy={busy} onClick={() => undo(scope, false)}>
              {t("review.revertAll")}
            </Button>
          )}
        </>
      }
    />
  );
}

/** A turn that continues another goes by the prompt that began the work. */
function turnsWithChanges(messages: Message[]) {
  let prompt: Message | undefined;
  return messages
    .flatMap((answer, index) => {
      if (answer.role === "user" && answer.task !== "continue") prompt = answer;
      const continued = messages[index - 1]?.task === "continue";
      return changesOf(answer).length > 0 ? [{ answer, prompt, continued }] : [];
    })
    .reverse();
}
