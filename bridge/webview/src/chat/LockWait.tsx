import { Lock } from "lucide-react";
import { useTranslate } from "../i18n";
import type { LockHolder } from "../protocol.generated";
import { tell } from "../session/requests";
import { useStore } from "../state/store";
import { openConversation } from "../tabs/actions";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { revealControls } from "../ui/controls";
import { Elapsed } from "../ui/time";

/** Who has the write lock, and for what. */
export function Holder({ holder: { conversationId, generationId, activity, since, pid } }: { holder: LockHolder }) {
  const t = useTranslate();
  const title = useStore((state) => state.summaries[conversationId]?.title);
  return (
    <>
      <span>{pid ? t("lockedByProcess", { pid }) : t("lockedByChat", { title: title ?? t("untitled") })}</span>
      <span className="row">
        <code className="grow truncate" title={activity}>
          {revealControls(activity)}
        </code>
        <Elapsed since={since} />
      </span>
      {!pid && (
        <div className="buttons">
          <Button onClick={() => openConversation(conversationId)}>{t("openHolder")}</Button>
          <Button onClick={() => tell({ type: "cancelGeneration", conversationId, generationId })}>
            {t("stopHolder")}
          </Button>
        </div>
      )}
    </>
  );
}

export function LockWait({ holder }: { holder: LockHolder }) {
  const t = useTranslate();
  return (
    <Callout icon={Lock} role="group" aria-label={t("state.waiting_lock")}>
      <Holder holder={holder} />
    </Callout>
  );
}
