import { Hand } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { Diff, OpenDiffButton } from "../changes/Diff";
import type { Turn } from "../chat/actions";
import { askingCalls } from "../chat/fold";
import { focusComposer } from "../composer/focus";
import { useLanguage, useTranslate, wordNotice } from "../i18n";
import type { ExecuteToolCall, Question, ToolCall } from "../protocol.generated";
import { request } from "../session/requests";
import { endEdit, keepEdit, useEdit } from "../state/edits";
import { attempt } from "../state/feedback";
import { getState, useChat, type Tab } from "../state/store";
import { Button, Disclosure } from "../ui/buttons";
import { revealControls } from "../ui/controls";
import { CONTROL_KEY, editingKeys, isInFilledBox } from "../ui/keys";
import { Covers } from "./Covers";
import { describeCall, translateTitle } from "./describe";
import { Command } from "./ToolCard";

/** In a low window the lines before a change could otherwise fill the preview. */
function scrollToFirstChange(preview: HTMLElement | null) {
  const change = preview?.querySelector<HTMLElement>("ins, del");
  if (change) preview?.scrollTo(0, change.offsetTop - 24);
}

interface Props extends Turn {
  call: ToolCall;
  question: Question;
  /** The call that started the subagent, if it is one that asks. */
  asker: ToolCall | undefined;
}

function ApprovalCard({ conversationId, generationId, call, question, asker }: Props) {
  const t = useTranslate();
  const { preview, scopes = [], conversationOnly, risk, reason = "", cause } = question;
  const language = useLanguage();
  const review = cause ? wordNotice({ code: "review_failed", text: reason, cause }, language) : reason;
  const { path, details } = describeCall(call, t);
  const folder = preview.cwd === "./" ? undefined : preview.cwd;
  const askedBy = asker && t("subagent.asks", { name: describeCall(asker, t).subject });
  const remarks = [askedBy, folder && t("inFolder", { folder: revealControls(folder) }), preview.note, review];
  const subject = { conversationId, kind: "call", id: call.toolCallId } as const;
  const note = useEdit(subject)?.text ?? "";
  const setNote = (text: string) => keepEdit({ ...subject, initial: "", text });
  const [more, setMore] = useState(note !== "");
  const [scope, setScope] = useState(scopes[0]?.scope);
  const [sending, setSending] = useState(false);

  // The card stays until the runtime says that the call has moved on.
  function answer(action: ExecuteToolCall["action"], always?: ExecuteToolCall["always"]) {
    if (sending) return;
    setSending(true);
    if (document.activeElement?.closest(".approval")) focusComposer();
    const sent = request({
      type: "executeToolCall",
      generationId,
      toolCallId: call.toolCallId,
      action,
      always,
      scope,
      note,
    });
    endEdit(subject);
    sent.catch(() => note && setNote(note));
    attempt(sent.finally(() => setSending(false)));
  }

  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const chord = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    // A held key must not approve the next call unseen.
    if (!chord || event.repeat || event.isComposing || getState().confirmation) return;
    // In a box that holds text, the chord means "send".
    if (!event.altKey && isInFilledBox(event)) return;
    event.preventDefault();
    event.stopPropagation();
    answer(event.altKey ? "reject" : "execute");
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    window.addEventListener("keydown", listener, true);
    return () => window.removeEventListener("keydown", listener, true);
  }, []);

  return (
    <section className="approval card" aria-label={t("approval")} data-risk={risk}>
      <div className="card-head">
        <Hand />
        <strong className="grow prose">{revealControls(translateTitle(preview.title, t))}</strong>
        {risk && risk !== "routine" && <span className="risk">{t(`risk.${risk}`)}</span>}
        <OpenDiffButton path={path || preview.title} diff={preview.lines} />
      </div>
      <div ref={scrollToFirstChange} className="preview small">
        {preview.command && <Command command={preview.command} />}
        {preview.lines && <Diff path={path} diff={preview.lines} />}
        {!preview.command && !preview.lines && details && <pre className="pane">{details}</pre>}
        {remarks.filter(Boolean).map((line) => (
          <p key={line} className="prose muted">
            {line}
          </p>
        ))}
      </div>
      <div className="choices stack">
        <div className="buttons">
          <Button
            primary
            title={`${CONTROL_KEY}+Enter`}
            aria-keyshortcuts="Control+Enter Meta+Enter"
            onClick={() => answer("execute")}
          >
            {t("approve")} <kbd aria-hidden>{CONTROL_KEY}+↵</kbd>
          </Button>
          <Button
            title={`${CONTROL_KEY}+Alt+Enter`}
            aria-keyshortcuts="Control+Alt+Enter Meta+Alt+Enter"
            onClick={() => answer("reject")}
          >
            {t("reject")}
          </Button>
          <Disclosure className="small muted" open={more} setOpen={setMore}>
            {t("options")}
          </Disclosure>
        </div>
        {more && scope && (
          <div className="scopes small" role="radiogroup" aria-label={t("scopes")}>
            {scopes.map((offer) => (
              <label key={offer.scope}>
                <input
                  type="radio"
                  name="scope"
                  checked={offer.scope === scope}
                  onChange={() => setScope(offer.scope)}
                />
                <Covers coverage={offer} />
              </label>
            ))}
          </div>
        )}
        {more && scope && (
          <div className="buttons">
            <Button onClick={() => answer("execute", "conversation")}>{t("alwaysInChat")}</Button>
            {!conversationOnly && (
              <Button onClick={() => answer("execute", "workspace")}>{t("alwaysInWorkspace")}</Button>
            )}
          </div>
        )}
        {more && (
          <input
            className="field small"
            aria-label={t("rejectWithNote")}
            placeholder={t("rejectWithNote")}
            value={note}
            onChange={(event) => setNote(event.target.value)}
            onKeyDown={editingKeys(() => answer("reject"))}
          />
        )}
      </div>
    </section>
  );
}

export function Approval({ tab }: { tab: Tab }) {
  const generationId = useChat(tab, (chat) => chat.running?.generationId);
  // The card that is shown stays until it is answered, though a subagent before it may ask meanwhile.
  const [shownId, setShownId] = useState<string>();
  const call = useChat(tab, ({ running }) => {
    const asking = askingCalls(running);
    return asking.find(({ toolCallId }) => toolCallId === shownId) ?? asking[0];
  });
  if (call?.toolCallId !== shownId) setShownId(call?.toolCallId);
  const asker = useChat(tab, ({ running }) => {
    const subagent = running?.subagents?.find(({ toolCalls }) => call && toolCalls.includes(call));
    return running?.toolCalls.find(({ toolCallId }) => toolCallId === subagent?.id);
  });
  if (!tab.conversationId || !generationId || !call?.question) return null;
  return (
    <ApprovalCard
      key={`${call.round} ${call.toolCallId}`}
      conversationId={tab.conversationId}
      generationId={generationId}
      call={call}
      question={call.question}
      asker={asker}
    />
  );
}
