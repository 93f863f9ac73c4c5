import { useState } from "react";
import { useTranslate } from "../i18n";
import type { Rule } from "../protocol.generated";
import { request } from "../session/requests";
import { useQuery } from "../session/useQuery";
import { attempt } from "../state/feedback";
import { currentTab, useStore } from "../state/store";
import { Covers } from "../tools/Covers";
import { Button } from "../ui/buttons";

/** The rules of the current chat and of its workspace. */
export function Rules() {
  const t = useTranslate();
  const conversationId = useStore((state) => currentTab(state).conversationId);
  const [revoked, setRevoked] = useState(0);
  const { answer, error } = useQuery({ type: "getRules", conversationId }, { revision: revoked });
  const rules = answer?.rules;

  async function revoke({ id }: Rule) {
    await request({ type: "revokeRule", id, conversationId });
    setRevoked((count) => count + 1);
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
