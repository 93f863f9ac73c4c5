import { CircleAlert } from "lucide-react";
import { useState, type DragEvent } from "react";
import { uploadFiles } from "../composer/attachments";
import { Composer } from "../composer/Composer";
import { Queue } from "../composer/Queue";
import { useTranslate } from "../i18n";
import { MergeStatus } from "../merging/MergeStatus";
import { useChat, type Tab } from "../state/store";
import { Approval } from "../tools/Approval";
import { Jobs } from "../tools/Jobs";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";
import { load } from "./loading";
import { Timeline } from "./Timeline";
import { Waits } from "./Waits";
import { Welcome } from "./Welcome";
import "./chat.css";

const holdsFiles = (event: DragEvent) => event.dataTransfer.types.includes("Files");

export function ChatScreen({ tab }: { tab: Tab }) {
  const t = useTranslate();
  const [dragging, setDragging] = useState(false);
  const hasMessages = useChat(tab, (chat) => chat.messages.length > 0);
  const loading = tab.conversationId && hasMessages === undefined;
  return (
    <section
      className="chat"
      data-drop={dragging ? t("dropFiles") : undefined}
      onDragOver={(event) => {
        if (!holdsFiles(event)) return;
        event.preventDefault();
        setDragging(true);
      }}
      onDragLeave={() => setDragging(false)}
      onDrop={(event) => {
        if (!holdsFiles(event)) return;
        event.preventDefault();
        setDragging(false);
        uploadFiles(tab, event.dataTransfer.files);
      }}
    >
      {hasMessages ? <Timeline key={tab.key} tab={tab} /> : loading ? <div className="grow" /> : <Welcome tab={tab} />}
      {/* Whatever waits for the user is docked here, where neither scrolling nor a collapsed block can hide it. */}
      <div key={`dock ${tab.key}`} className="dock stack column">
        {tab.loadError && (
          <Callout role="alert" icon={CircleAlert} tone="danger">
            {tab.loadError}
            <div className="buttons">
              <Button onClick={() => tab.conversationId && load(tab.conversationId)}>{t("tryAgain")}</Button>
            </div>
          </Callout>
        )}
        <Waits tab={tab} />
        <MergeStatus tab={tab} inChat />
        <Approval tab={tab} />
        <Jobs tab={tab} />
        <Queue tab={tab} />
      </div>
      <Composer tab={tab} />
    </section>
  );
}
