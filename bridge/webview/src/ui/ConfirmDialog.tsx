import { useTranslate } from "../i18n";
import { useStore } from "../state/store";
import { Button } from "./buttons";
import { revealControls } from "./controls";

const showModal = (dialog: HTMLDialogElement | null) => dialog?.showModal();

export function ConfirmDialog() {
  const t = useTranslate();
  const confirmation = useStore((state) => state.confirmation);
  if (!confirmation) return null;
  const { title, text, paths, notes, agree, answer } = confirmation;
  return (
    <dialog
      ref={showModal}
      className="popup"
      aria-label={title}
      onClose={(event) => answer(event.currentTarget.returnValue === "agree")}
    >
      <form method="dialog" className="stack">
        <h2>{title}</h2>
        {text && <p className="prose">{text}</p>}
        {!!paths?.length && (
          <ul className="card mono prose">
            {paths.map((path) => (
              <li key={path}>{revealControls(path)}</li>
            ))}
          </ul>
        )}
        {notes?.map((note) => (
          <p key={note} className="prose">
            {note}
          </p>
        ))}
        <div className="buttons">
          <Button type="submit">{t(agree ? "cancel" : "close")}</Button>
          {agree && (
            <Button type="submit" value="agree" primary>
              {agree}
            </Button>
          )}
        </div>
      </form>
    </dialog>
  );
}
