import {
  Download,
  FileDiff,
  FoldVertical,
  GitBranch,
  GitFork,
  HatGlasses,
  History,
  ListX,
  Network,
  Plus,
  Settings,
} from "lucide-react";
import { exportChat, fork } from "../chat/actions";
import { post } from "../composer/outbox";
import { useTranslate } from "../i18n";
import { currentTab, showScreen, useStore, type Screen } from "../state/store";
import { IconButton } from "../ui/buttons";
import { Menu, type MenuItem } from "../ui/Menu";
import { closeIdleTabs, newChat, newPrivateChat } from "./actions";

export function Header() {
  const t = useTranslate();
  const screen = useStore((state) => state.screen);
  const tab = useStore(currentTab);
  const workspace = useStore((state) => state.runtime?.workspace.name);
  const toggles = (to: Screen) => ({
    "aria-pressed": screen === to,
    onClick: () => showScreen(screen === to ? "chat" : to),
  });

  const { conversationId } = tab;
  const forThisChat: MenuItem[] = conversationId
    ? [
        { icon: FileDiff, label: t("reviewChanges"), run: () => showScreen("changes") },
        {
          icon: FoldVertical,
          label: t("compact"),
          run: () => post(tab, { type: "compactConversation", conversationId }),
        },
        { icon: GitFork, label: t("forkChat"), run: () => fork(conversationId) },
        { icon: Download, label: t("exportMarkdown"), run: () => exportChat(conversationId, "markdown") },
        { icon: Download, label: t("exportJson"), run: () => exportChat(conversationId, "json") },
      ]
    : [];

  return (
    <header className="header row">
      <span className="logo" />
      <strong className="grow truncate" title={workspace}>
        {workspace || "Whalepod"}
      </strong>
      <IconButton icon={Plus} label={t("newChat")} onClick={() => newChat()} />
      <IconButton icon={History} label={t("history")} {...toggles("history")} />
      <IconButton icon={Settings} label={t("settings")} {...toggles("settings")} />
      <Menu
        label={t("more")}
        items={[
          { icon: GitBranch, label: t("newIsolatedChat"), run: () => newChat(true) },
          { icon: HatGlasses, label: t("newPrivateChat"), run: newPrivateChat },
          ...forThisChat,
          { icon: ListX, label: t("closeIdle"), run: () => closeIdleTabs(0) },
          { icon: Network, label: t("actors"), run: () => showScreen("actors") },
        ]}
      />
    </header>
  );
}
