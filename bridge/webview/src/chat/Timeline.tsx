import { ArrowDown } from "lucide-react";
import { memo, useEffect, useMemo, useRef, useState } from "react";
import { Virtualizer } from "virtua";
import { useTranslate } from "../i18n";
import type { Message } from "../protocol.generated";
import { attempt } from "../state/feedback";
import { isSending, useChat, useStore, type Tab } from "../state/store";
import { Button } from "../ui/buttons";
import { Answer } from "./Answer";
import { loadEarlier } from "./loading";
import { Prompt } from "./Prompt";
import { useFollowing } from "./useFollowing";

const NONE: Message[] = [];
const TYPICAL_HEIGHT_PX = 110;
const LOAD_WITHIN_PX = 600;

interface RowProps {
  tab: Tab;
  id: string;
  /** Absent for the running answer. Its row reads it from the store, so that a delta renders no other row. */
  settled: Message | undefined;
  latest: boolean;
}

const Row = memo(function Row({ tab, id, settled, latest }: RowProps) {
  const message = useChat(tab, (chat) => settled ?? chat.running);
  if (message?.id !== id) return null;
  if (message.role !== "user") return <Answer tab={tab} message={message} latest={latest} />;
  return <Prompt tab={tab} message={message} />;
});

export function Timeline({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const messages = useChat(tab, (chat) => chat.messages) ?? NONE;
  const start = useChat(tab, (chat) => chat.start) ?? 0;
  const runningId = useChat(tab, (chat) => chat.running?.id);
  const ids = useMemo(
    () => [...messages.map(({ id }) => id), ...(runningId ? [runningId] : [])],
    [messages, runningId],
  );
  const edits = useStore((state) => state.edits);
  const beingEdited = edits.map(({ id }) => ids.indexOf(id)).filter((index) => index >= 0);

  const scroller = useRef<HTMLDivElement>(null);
  const { away, jump } = useFollowing(scroller);
  const sending = useStore((state) => isSending(state, tab));
  useEffect(() => {
    if (sending) jump.current();
  }, [sending, jump]);

  // The list keeps its place across an earlier page only if it is told that the rows came at the front.
  const [shown, setShown] = useState({ ids, start, prepended: false });
  if (shown.ids !== ids) setShown({ ids, start, prepended: start < shown.start });

  const asked = useRef(false);
  function showEarlier() {
    if (start === 0 || asked.current || !tab.conversationId) return;
    asked.current = true;
    attempt(loadEarlier(tab.conversationId, start).finally(() => (asked.current = false)));
  }

  return (
    <div className="timeline">
      <div ref={scroller} className="scroller" role="region" aria-label={t("conversation")} tabIndex={0}>
        <Virtualizer
          data={ids}
          itemSize={TYPICAL_HEIGHT_PX}
          shift={shown.prepended}
          keepMounted={beingEdited}
          onScroll={(offset) => offset < LOAD_WITHIN_PX && showEarlier()}
        >
          {(id, index) => (
            <div key={id} className="column">
              {index === 0 && start > 0 && (
                <p className="earlier">
                  <Button onClick={showEarlier}>{t("showEarlier")}</Button>
                </p>
              )}
              <Row tab={tab} id={id} settled={messages[index]} latest={index === ids.length - 1} />
            </div>
          )}
        </Virtualizer>
      </div>
      {away && (
        <button className="jump popup row small" onClick={() => jump.current()}>
          <ArrowDown /> {t("jumpToLatest")}
        </button>
      )}
    </div>
  );
}
