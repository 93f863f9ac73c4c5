import { Fragment } from "react";
import { useTranslate, type Translate } from "../i18n";
import type { Coverage } from "../protocol.generated";
import { revealControls } from "../ui/controls";
import "./covers.css";

function wording({ scope, subjects = [], cwd = "", job }: Coverage, t: Translate): [string, string[]] {
  const [name] = subjects;
  if (scope === "exact") return [t(job ? "covers.job" : "covers.exact", { folder: cwd }), subjects];
  if (scope === "tool" && (name === "delete_file" || name === "move_file")) return [t(`covers.${name}`), []];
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
