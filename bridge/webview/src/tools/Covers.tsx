import { Fragment } from "react";
import { useTranslate, type PhraseKey, type Translate } from "../i18n";
import { RULES } from "../i18n/rules";
import type { Coverage } from "../protocol.generated";
import { revealControls } from "../ui/controls";
import "./covers.css";

function wording({ scope, subjects = [], cwd = "", job }: Coverage, t: Translate): [string, string[]] {
  const ownPhrase = `covers.tool.${subjects[0]}`;
  if (scope === "exact") return [t(job ? "covers.job" : "covers.exact", { folder: cwd }), subjects];
  if (scope === "tool" && ownPhrase in RULES) return [t(ownPhrase as PhraseKey), []];
  return [t(`covers.${scope}`), subjects];
}

/** What a rule lets run unasked. */
export function Covers({ coverage }: { coverage: Coverage }) {
  const t = useTranslate();
  const [text, subjects] = wording(coverage, t);
  return (
    <span className="covers prose">
      {text}
      {subjects.map((subject, index) => (
        <Fragment key={subject}>
          {index > 0 && t("covers.or")}
          <code>{revealControls(subject)}</code>
        </Fragment>
      ))}
    </span>
  );
}
