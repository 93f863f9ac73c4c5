import { useId } from "react";
import { useTranslate } from "../i18n";
import { useQuery } from "../session/useQuery";
import { updateTab, useStore, type Tab } from "../state/store";
import "./merging.css";

/** Why a new chat cannot be isolated here. It is looked into only while that is `wanted`. */
export function useWhyNotIsolated(wanted: boolean) {
  const revision = useStore((state) => state.runtime?.workspace.uri);
  const { error } = useQuery(wanted ? { type: "checkIsolation" } : undefined, { revision });
  return wanted ? error : undefined;
}

/** Chooses where a new chat will work. The default gives way where it cannot be isolated; the user's choice does not. */
export function Isolate({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const noteId = useId();
  const byDefault = useStore((state) => !!state.runtime?.settings.isolated);
  const whyNot = useWhyNotIsolated(tab.isolated ?? byDefault);
  return (
    <div className="isolate card small">
      <label className="row">
        <input
          type="checkbox"
          aria-describedby={noteId}
          checked={tab.isolated ?? (byDefault && !whyNot)}
          onChange={({ target }) => updateTab(tab.key, { isolated: target.checked })}
        />
        <strong>{t("isolate")}</strong>
      </label>
      <p id={noteId} className={`prose ${whyNot ? "warning" : "muted"}`} aria-live="polite">
        {whyNot ?? t("isolateHint")}
      </p>
    </div>
  );
}
