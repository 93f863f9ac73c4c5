import { CircleAlert, CirclePause, CircleStop, Play } from "lucide-react";
import { useLanguage, useTranslate } from "../i18n";
import { explain } from "../i18n/errors";
import type { Message } from "../protocol.generated";
import { showScreen, type Tab } from "../state/store";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { carryOn, turnOf } from "./actions";

/** Why a turn ended without a final answer, and how to go on. */
export function Outcome({ tab, message, latest }: { tab: Tab; message: Message; latest: boolean }) {
  const t = useTranslate();
  const language = useLanguage();
  const { generationStatus: status, generationStopReason: reason, errorCode: code, error, content } = message;
  const turn = turnOf(tab, message);
  const resume = latest && turn && (
    <Button icon={Play} onClick={() => carryOn(tab, turn)}>
      {t("continue")}
    </Button>
  );

  if (status === "cancelled" || status === "interrupted") {
    return (
      <div className="buttons">
        <span className="row small muted">
          {status === "cancelled" ? <CircleStop /> : <CirclePause className="warning" />}
          {t(status === "cancelled" ? "stopped" : reason === "steered" ? "steered" : "interrupted")}
        </span>
        {reason !== "steered" && resume}
      </div>
    );
  }
  return (
    <Callout icon={CircleAlert} tone="danger">
      <strong>{t(`failure.${code ?? "internal"}`)}</strong>
      {error && <span className="prose">{explain({ error, cause: message.errorCause }, language)}</span>}
      {content && status && <span className="muted">{t("notFinal")}</span>}
      {resume && (
        <div className="buttons">
          {(code === "no_key" || code === "bad_key") && (
            <Button onClick={() => showScreen("settings")}>{t("enterKey")}</Button>
          )}
          {resume}
        </div>
      )}
    </Callout>
  );
}
