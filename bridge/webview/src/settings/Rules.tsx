import { useEffect, useState } from "react";
import { useTranslate } from "../i18n";
import type { Rule } from "../protocol.generated";
import { request } from "../session/requests";
import { attempt, describe } from "../state/feedback";
import { currentTab, useStore } from "../state/store";
import { Covers } from "../tools/Covers";
import { Button } from "../ui/buttons";

/** The rules of the current chat and of its workspace. */
export function Rules() {
  const t = useTranslate();
  const conversationId = useStore((state) => currentTab(state).conversationId);
  const connected = useStore((state) => state.connection === "open");
  const [rules, setRules] = useState<Rule[]>();
  const [error, setError] = useState("");

  useEffect(() => {
    if (!connected) return;
    let wanted = true;
    request({ type: "getRules", conversationId }).then(
      (answer) => wanted && (setRules(answer.rules), setError("")),
      (refusal) => wanted && setError(describe(refusal)),
    );
    return () => void (wanted = false);
  }, [conversationId, connected]);

  async function revoke({ id }: Rule) {
    setRules((await request({ type: "revokeRule", id, conversationId })).rules);
  }

  return (
    <section className="settings stack" aria-label={t("section.rules")}>
      <h2>{t("section.rules")}</h2>
      {error && (
        <p role="alert" className="small prose danger">
          {error}
        </p>
      )}
      {rules?.length === 0 && <p className="small muted">{t("noRules")}</p>}
      {(["conversation", "workspace"] as const).map((place) => {
        const kept = rules?.filter(({ keptFor }) => keptFor === place) ?? [];
        if (kept.length === 0) return null;
        return (
          <div key={place} role="list" aria-label={t(`rules.${place}`)}>
            <strong>{t(`rules.${place}`)}</strong>
            {kept.map((rule) => (
              <div key={rule.id} role="listitem" className="rule">
                <Covers coverage={rule.covers} />
                <Button onClick={() => attempt(revoke(rule))}>{t("revoke")}</Button>
              </div>
            ))}
          </div>
        );
      })}
    </section>
  );
}
