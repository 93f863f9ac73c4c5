import type { Host, Incoming } from "./host";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const ATTEMPTS_BEFORE_FAILED = 5;

// A restarted server opens its new link in a new browser tab, while the drafts are in the old one.
const otherTabs = new BroadcastChannel("token");

/** Moves the token out of the address bar, where it would be bookmarked and shared, into the tab's own storage. */
function takeToken(): string {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("token") ?? "";
}

async function isRefused(token: string): Promise<boolean> {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  const response = await fetch("/token", { headers, signal: AbortSignal.timeout(LONGEST_RETRY_MS) }).catch(
    () => undefined,
  );
  return response?.status === 401;
}

export function browserHost(): Host {
  let receive: (message: Incoming) => void;
  let socket: WebSocket | undefined;
  let failures = 0;
  let refused = false;
  let retry: number | undefined;

  function connect() {
    if (socket && socket.readyState !== WebSocket.CLOSED) return;
    clearTimeout(retry);
    const address = `${location.protocol.replace("http", "ws")}//${location.host}/`;
    const token = takeToken();
    socket = new WebSocket(address, ["whalepod", `bearer.${encodeURIComponent(token)}`]);
    socket.onmessage = (event: MessageEvent<string>) => receive(JSON.parse(event.data) as Incoming);
    socket.onopen = () => {
      failures = 0;
      refused = false;
      otherTabs.postMessage(token);
      receive({ type: "vscode/connection", state: "open" });
    };
    socket.onclose = () => {
      retry = setTimeout(connect, Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS));
      reportClosed();
      void isRefused(token).then((answer) => {
        if (socket?.readyState === WebSocket.OPEN) return;
        refused = answer;
        reportClosed();
      });
    };
  }

  function reportClosed() {
    const lost = failures < ATTEMPTS_BEFORE_FAILED ? "closed" : "failed";
    receive({ type: "vscode/connection", state: refused ? "refused" : lost });
  }

  return {
    start(receiver) {
      receive = receiver;
      window.addEventListener("hashchange", connect);
      otherTabs.onmessage = (event: MessageEvent<string>) => {
        sessionStorage.setItem("token", event.data);
        connect();
      };
      connect();
    },
    send: (message) => socket?.send(JSON.stringify(message)),
    reconnect: connect,
    openLink: (url) => void window.open(url, "_blank", "noopener,noreferrer"),
    saveFile(fileName, content) {
      const href = URL.createObjectURL(new Blob([content]));
      Object.assign(document.createElement("a"), { href, download: fileName }).click();
      URL.revokeObjectURL(href);
    },
    kept: () => JSON.parse(sessionStorage.getItem("state") ?? "null") as unknown,
    keep: (state) => sessionStorage.setItem("state", JSON.stringify(state)),
  };
}
