import { LockWait } from "../chat/LockWait";
import { useTranslate } from "../i18n";
import { tell } from "../session/requests";
import type { Scope } from "../state/store";
import { Button } from "../ui/buttons";
import { useUndoUnderWay } from "./undo";

/** Says whom an undo of this scope waits for. */
export function UndoWait({ scope }: { scope: Scope }) {
  const t = useTranslate();
  const underWay = useUndoUnderWay(scope);
  if (!underWay?.waiting || underWay.generationId !== scope.generationId) return null;
  const { conversationId, holder, undoId = "" } = underWay.waiting;
  return (
    <div className="undo-wait stack small" role="status">
      <span className="row">
        <span className="spinner" /> <span className="grow">{t("undoWaits")}</span>
        <Button onClick={() => tell({ type: "cancelGeneration", conversationId, generationId: undoId })}>
          {t("cancel")}
        </Button>
      </span>
      <LockWait holder={holder} />
    </div>
  );
}
