import { ArrowUp, CornerDownRight, GitBranch, HatGlasses, ListPlus, Paperclip, Square } from "lucide-react";
import { useEffect, useRef, type KeyboardEvent } from "react";
import { useShallow } from "zustand/react/shallow";
import { ChatUsage } from "../chat/Usage";
import { host } from "../host";
import { useTranslate } from "../i18n";
import { tell } from "../session/requests";
import { isEmpty, NO_DRAFT, showScreen, updateDraft, useChat, useStore, type Tab } from "../state/store";
import { Button, IconButton } from "../ui/buttons";
import { isComposing } from "../ui/keys";
import { uploadFiles } from "./attachments";
import { Chips } from "./Chips";
import { COMPOSER_ID, focusComposer, focusFirstBox } from "./focus";
import { post } from "./outbox";
import { ModelPickers, ModePicker } from "./Pickers";
import { useCompletion } from "./useCompletion";
import "./composer.css";

function AttachButton({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const picker = useRef<HTMLInputElement>(null);
  const pick = () => (host.editor ? host.editor({ type: "vscode/pickFiles" }) : picker.current?.click());
  return (
    <>
      <IconButton icon={Paperclip} label={t("attachFiles")} onClick={pick} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          uploadFiles(tab, target.files ?? []);
          target.value = "";
        }}
      />
    </>
  );
}

export function Composer({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const draft = useStore((state) => state.drafts[tab.key] ?? NO_DRAFT);
  const uploads = useStore(useShallow((state) => state.uploads.filter(({ tabKey }) => tabKey === tab.key)));
  const generationId = useChat(tab, (chat) => chat.running?.generationId);
  const turn = tab.conversationId && generationId ? { conversationId: tab.conversationId, generationId } : undefined;
  const isolated = useChat(tab, (chat) => !!chat.checkout);
  const ready = !isEmpty(draft) && uploads.length === 0;
  const completion = useCompletion(tab, draft.text);
  const needsKey = useStore((state) => state.runtime?.key.source === "none");

  // The keyboard is taken only from elsewhere in this page, and not from someone who is in the tabs or a menu.
  useEffect(() => {
    const choosing = document.activeElement?.matches("[role=tab]:focus-visible, [role=menuitem]");
    if (document.hasFocus() && !choosing) focusFirstBox();
  }, [tab.key, needsKey]);
  useEffect(() => {
    const onFocus = () => document.activeElement === document.body && focusFirstBox();
    window.addEventListener("focus", onFocus);
    return () => window.removeEventListener("focus", onFocus);
  }, []);

  function send({ guide = false } = {}) {
    if (!ready) return;
    updateDraft(tab.key, () => NO_DRAFT);
    post(tab, guide && turn ? { type: "steerGeneration", ...draft, ...turn } : { type: "sendMessage", ...draft });
    focusComposer();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || completion.takesKey(event)) return;
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    send({ guide: event.altKey });
  }

  return (
    <div className="composer column">
      <div className="composer-box" data-private={tab.private}>
        {completion.list}
        {(draft.attachments.length > 0 || uploads.length > 0) && (
          <Chips
            attachments={draft.attachments}
            pending={uploads.map(({ name }) => name)}
            remove={(gone) =>
              updateDraft(tab.key, ({ attachments }) => ({ attachments: attachments.filter((each) => each !== gone) }))
            }
          />
        )}
        <textarea
          id={COMPOSER_ID}
          aria-label={t("message")}
          placeholder={t(turn ? "placeholderRunning" : "placeholder")}
          value={draft.text}
          onChange={({ target }) => updateDraft(tab.key, () => ({ text: target.value }))}
          onKeyDown={onKeyDown}
          onPaste={(event) => {
            // Office programs put a picture of the copied text beside the text itself.
            const { files, types } = event.clipboardData;
            if (files.length === 0 || (types.includes("text/html") && types.includes("text/plain"))) return;
            event.preventDefault();
            uploadFiles(tab, files);
          }}
          {...completion.fieldProps}
        />
        {turn && ready && (
          <div className="guide small">
            <Button
              icon={CornerDownRight}
              title="Alt+Enter"
              aria-keyshortcuts="Alt+Enter"
              onClick={() => send({ guide: true })}
            >
              {t("guide")}
            </Button>
          </div>
        )}
        <div className="composer-bar row">
          <AttachButton tab={tab} />
          <ModePicker tab={tab} />
          <span className="grow" />
          {turn && (
            <IconButton
              icon={Square}
              label={t("stop")}
              data-stop
              onClick={() => tell({ type: "cancelGeneration", ...turn })}
            />
          )}
          <IconButton
            primary
            icon={turn ? ListPlus : ArrowUp}
            label={t(turn ? "queue" : "send")}
            disabled={!ready}
            onClick={() => send()}
          />
        </div>
      </div>
      <div className="composer-foot row">
        {tab.private && <HatGlasses role="img" aria-hidden={false} aria-label={t("privateChat")} />}
        {isolated && (
          <button
            className="isolated picker row"
            aria-label={t("isolatedChat")}
            title={t("isolateHint")}
            onClick={() => showScreen("changes")}
          >
            <GitBranch />
            <span>{t("isolatedChat")}</span>
          </button>
        )}
        <ModelPickers tab={tab} />
        <ChatUsage key={tab.key} tab={tab} />
      </div>
    </div>
  );
}
