import "./ui/theme.css";
import "./ui/base.css";

import { createRoot } from "react-dom/client";
import { App } from "./App";
import { host } from "./host";
import { reportShownChat } from "./host/shownChat";
import { receive } from "./session/receive";
import { rescueOrphanedEdits } from "./state/edits";
import { persist } from "./state/persistence";
import { reportWhatIsRead } from "./tabs/attention";
import { ignoreRepeats } from "./ui/repeats";
import whale from "./ui/whale.svg?inline";

document.querySelector("link[rel=icon]")?.setAttribute("href", whale);
persist();
rescueOrphanedEdits();
ignoreRepeats();
host.start(receive);
reportShownChat();
reportWhatIsRead();
createRoot(document.getElementById("root")!).render(<App />);
