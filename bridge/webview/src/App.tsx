import { useEffect } from "react";
import { ActorsScreen } from "./actors/ActorsScreen";
import { ChangesScreen } from "./changes/ChangesScreen";
import { ChatScreen } from "./chat/ChatScreen";
import { HistoryScreen } from "./history/HistoryScreen";
import { useLanguage } from "./i18n";
import { Banners } from "./session/Banners";
import { SettingsScreen } from "./settings/SettingsScreen";
import { isUnread, statusOf } from "./state/status";
import { currentTab, useStore } from "./state/store";
import { Header } from "./tabs/Header";
import { Tabs } from "./tabs/Tabs";
import { ConfirmDialog } from "./ui/ConfirmDialog";
import { Toasts } from "./ui/Toasts";
import "./app.css";

function CurrentScreen() {
  const screen = useStore((state) => state.screen);
  const tab = useStore(currentTab);
  switch (screen) {
    case "chat":
      return <ChatScreen tab={tab} />;
    case "changes":
      return <ChangesScreen tab={tab} />;
    case "history":
      return <HistoryScreen />;
    case "settings":
      return <SettingsScreen />;
    case "actors":
      return <ActorsScreen />;
  }
}

export function App() {
  const language = useLanguage();
  const wanting = useStore(
    (state) =>
      state.tabs.map((tab) => statusOf(state, tab)).filter((status) => isUnread(status) || status === "waiting_user")
        .length,
  );
  useEffect(() => {
    document.documentElement.lang = language;
    document.title = wanting ? `(${wanting}) Whalepod` : "Whalepod";
  }, [language, wanting]);

  return (
    <div className="app">
      <Header />
      <Tabs />
      <main>
        <Banners />
        <Toasts />
        <CurrentScreen />
      </main>
      <ConfirmDialog />
    </div>
  );
}
