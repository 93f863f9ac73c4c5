import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { memo } from "react";
import { useTranslate } from "../i18n";
import "./checklist.css";

const ICONS = { pending: Circle, in_progress: CircleDot, completed: CircleCheck };

interface Todo {
  content: string;
  status: keyof typeof ICONS;
}

/** `json` is the arguments of a call of the kind `todo` that has completed, so the runtime has checked them. */
export const Checklist = memo(function Checklist({ json }: { json: string }) {
  const t = useTranslate();
  const { todos } = JSON.parse(json) as { todos: Todo[] };
  if (todos.length === 0) return null;
  const done = todos.filter(({ status }) => status === "completed").length;
  return (
    <div className="checklist card small" role="group" aria-label={t("checklist")}>
      <div className="card-head">
        <ListChecks className="muted" />
        <span className="grow truncate">{t("checklist")}</span>
        <span className="muted">{t("checklistDone", { done, all: todos.length })}</span>
      </div>
      <ul>
        {todos.map(({ content, status }, index) => {
          const Icon = ICONS[status];
          return (
            <li key={index} data-status={status}>
              <Icon role="img" aria-hidden={false} aria-label={t(`todo.${status}`)} />
              <span className="prose">{content}</span>
            </li>
          );
        })}
      </ul>
    </div>
  );
});
