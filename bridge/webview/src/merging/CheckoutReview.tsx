import { ArrowDownToLine, GitCommitHorizontal, GitMerge, Trash2, Undo2 } from "lucide-react";
import { useEffect, useId, useMemo, useState } from "react";
import { updateNotes, useNotes } from "../changes/notes";
import { Review } from "../changes/Review";
import { useTranslate } from "../i18n";
import { useFormat } from "../i18n/format";
import type { Checkout } from "../protocol.generated";
import { useQuery } from "../session/useQuery";
import { setState, useChat, useStore, type Tab } from "../state/store";
import { Button, CopyButton, Disclosure } from "../ui/buttons";
import { discard, isUnderWay, merge, undoMerge, update, useMerging } from "./actions";
import { MergeStatus } from "./MergeStatus";

interface Props {
  tab: Tab;
  id: string;
}

/** The user may have edited the checkout's files in another window. */
function useReturns() {
  const [count, setCount] = useState(0);
  useEffect(() => {
    const note = () => setCount((before) => before + 1);
    window.addEventListener("focus", note);
    return () => window.removeEventListener("focus", note);
  }, []);
  return count;
}

function Options({ tab, suggested }: { tab: Tab; suggested: string }) {
  const t = useTranslate();
  const checkId = useId();
  const workspace = useChat(tab, (chat) => chat.workspaceUri) ?? "";
  const check = useStore(({ checks }) => checks[workspace] ?? "");
  const message = useNotes(tab).message ?? suggested;
  const [open, setOpen] = useState(false);
  return (
    <>
      <div className="merge-option">
        <label htmlFor={checkId}>{t("merge.check")}</label>
        <input
          id={checkId}
          className="field mono"
          spellCheck={false}
          placeholder={t("merge.checkPlaceholder")}
          title={t("merge.checkHint")}
          value={check}
          onChange={({ target }) => setState(({ checks }) => ({ checks: { ...checks, [workspace]: target.value } }))}
        />
      </div>
      <div className="merge-option">
        <Disclosure open={open} setOpen={setOpen}>
          {t("merge.message")}
        </Disclosure>
        {open ? (
          <textarea
            className="field mono"
            aria-label={t("merge.message")}
            placeholder={suggested}
            value={message}
            onChange={({ target }) => updateNotes(tab, () => ({ message: target.value }))}
          />
        ) : (
          <span className="truncate">{(message.trim() || suggested).split("\n")[0]}</span>
        )}
      </div>
    </>
  );
}

function PastMerges({ tab, id, busy }: Props & { busy: boolean }) {
  const t = useTranslate();
  const format = useFormat();
  const merges = useChat(tab, (chat) => chat.checkout?.merges) ?? [];
  const { report } = useMerging(tab);
  // The one that was just reported has its own Undo.
  const reported = report?.status === "merged" && report.mergeId;
  const standing = merges.filter((each) => !each.undone && each.id !== reported).reverse();
  if (standing.length === 0) return null;
  return (
    <ul className="past-merges" aria-label={t("merge.past")}>
      {standing.map(({ id: mergeId, at, files, commit = "" }) => (
        <li key={mergeId} className="buttons">
          <span className="merge-lead">
            <span className="muted">{format.ago(at)} · </span>
            {t(commit ? "merge.merged.commit" : "merge.merged", { n: files, commit: commit.slice(0, 7) })}
          </span>
          <Button icon={Undo2} disabled={busy} onClick={() => undoMerge(id, mergeId)}>
            {t("undo")}
          </Button>
        </li>
      ))}
    </ul>
  );
}

function Panel({ tab, id, checkout, busy }: Props & { checkout: Checkout; busy: boolean }) {
  const t = useTranslate();
  const { folders, changes, message } = checkout;
  if (folders.length === 0) return null;
  const paths = changes.map(({ path }) => path);
  return (
    <section className="checkout card stack small" aria-label={t("merge.checkout")}>
      {changes.length > 0 && <Options tab={tab} suggested={message} />}
      <PastMerges tab={tab} id={id} busy={busy} />
      <div className="buttons">
        <Button icon={ArrowDownToLine} title={t("merge.updateHint")} disabled={busy} onClick={() => void update(id)}>
          {t("merge.update")}
        </Button>
        <Button icon={Trash2} disabled={busy} onClick={() => void discard(id, paths)}>
          {t("discard")}
        </Button>
        <CopyButton text={folders.join("\n")} label={t("merge.copyPath")} />
      </div>
    </section>
  );
}

/** All that an isolated chat has changed and not merged. */
export function CheckoutReview({ tab, id, revision }: Props & { revision: string }) {
  const t = useTranslate();
  const busy = isUnderWay(useMerging(tab));
  const state = useChat(tab, (chat) => chat.checkout);
  const { answer: checkout, error } = useQuery(
    { type: "getCheckout", conversationId: id },
    { revision: JSON.stringify([revision, state, busy, useReturns()]) },
  );
  const files = useMemo(
    () => checkout?.changes.map((file) => ({ ...file, state: "applied", basis: "net" }) as const),
    [checkout],
  );
  if (error) return <p className="danger">{error}</p>;
  if (!checkout || !files) return <span className="spinner" />;
  return (
    <>
      <Panel tab={tab} id={id} checkout={checkout} busy={busy} />
      <Review
        tab={tab}
        files={files}
        empty={t("merge.nothingUnmerged")}
        notice={
          <>
            <MergeStatus tab={tab} />
            {files.length > 0 && (
              <div className="merge-bar buttons">
                <Button icon={GitMerge} aria-busy={busy} title={t("merge.mergeHint")} onClick={() => merge(id, false)}>
                  {t("merge.merge")}
                </Button>
                <Button
                  primary
                  icon={GitCommitHorizontal}
                  aria-busy={busy}
                  title={t("merge.commitHint")}
                  onClick={() => merge(id, true)}
                >
                  {t("merge.commit")}
                </Button>
              </div>
            )}
          </>
        }
      />
    </>
  );
}
