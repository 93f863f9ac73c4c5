import { useTranslate } from "../i18n";
import { keepEdit } from "../state/edits";
import type { Edit } from "../state/store";
import { Button } from "./buttons";
import { editingKeys } from "./keys";

interface Props {
  label: string;
  edit: Edit;
  action: string;
  submit: (text: string) => void;
  cancel: () => void;
}

/** Edits a text in place. It stays open, with what was typed, until its owner ends the edit. */
export function TextEditor({ label, edit, action, submit, cancel }: Props) {
  const t = useTranslate();
  const { initial, text } = edit;
  const finish = () => text.trim() && submit(text);
  return (
    <div className="stack grow">
      <textarea
        className="field"
        aria-label={label}
        autoFocus
        value={text}
        onFocus={({ target }) => target.value === initial && target.setSelectionRange(initial.length, initial.length)}
        onChange={(event) => keepEdit({ ...edit, text: event.target.value })}
        onKeyDown={editingKeys(finish, cancel)}
      />
      <div className="buttons">
        <Button primary disabled={!text.trim()} onClick={finish}>
          {action}
        </Button>
        <Button onClick={cancel}>{t("cancel")}</Button>
      </div>
    </div>
  );
}
