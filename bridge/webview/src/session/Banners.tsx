import { Info, KeyRound, ShieldAlert, Unplug } from "lucide-react";
import { host } from "../host";
import { useTranslate } from "../i18n";
import { useStore } from "../state/store";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { useLasting } from "../ui/time";
import "./banners.css";

function ConnectionBanner() {
  const t = useTranslate();
  const connection = useStore((state) => state.connection);
  const detail = useStore((state) => state.connectionDetail);
  if (!useLasting(connection !== "open", 400)) return null;
  if (connection === "refused") {
    return (
      <Callout role="alert" icon={KeyRound} tone="warning">
        <strong>{t("noToken")}</strong>
        <span className="prose">{t("noTokenHint")}</span>
      </Callout>
    );
  }
  if (connection !== "failed") {
    return (
      <Callout role="status">
        <span>{t(connection === "starting" ? "starting" : "reconnecting")}</span>
        {detail && <span className="muted">{detail}</span>}
      </Callout>
    );
  }
  return (
    <Callout role="alert" icon={Unplug} tone="danger">
      <strong>{t("unreachable")}</strong>
      <span className="prose">{detail ?? t("unreachableHint")}</span>
      <div className="buttons">
        <Button onClick={() => host.reconnect()}>{t("tryAgain")}</Button>
      </div>
    </Callout>
  );
}

export function Banners() {
  const t = useTranslate();
  const runtime = useStore((state) => state.runtime);
  return (
    <div className="banners">
      {runtime?.banner && (
        <Callout role="note" icon={Info}>
          {runtime.banner}
        </Callout>
      )}
      {runtime?.trusted === false && (
        <Callout role="note" icon={ShieldAlert} tone="warning">
          {t("restricted")}
        </Callout>
      )}
      <ConnectionBanner />
    </div>
  );
}
