import * as vscode from "vscode";
import { reportingErrors } from "../log";
import type { ClientMessage, FromExtension, ToExtension } from "../protocol";
import type { Supervisor } from "../runtime/supervisor";
import { pageHtml } from "./html";
import { Relay } from "./relay";

export const VIEW_ID = "whalepod.chat";

export type PageRequest = Exclude<ToExtension, { type: "vscode/ready" | "vscode/showing" }>;

/** The side bar's page. Protocol messages pass through; requests to the editor go to `onRequest`. */
export class ChatView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  /** Set while a page is mounted. */
  private relay?: Relay;
  private undelivered: FromExtension[] = [];
  private shown = Promise.withResolvers<string | undefined>();
  private badge?: vscode.ViewBadge;

  constructor(
    private readonly pageFolder: vscode.Uri,
    private readonly supervisor: Supervisor,
    private readonly onRequest: (request: PageRequest) => unknown,
  ) {}

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.badge = this.badge;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.pageFolder] };
    view.webview.onDidReceiveMessage((message: ToExtension | ClientMessage) => this.receive(message, view.webview));
    view.onDidChangeVisibility(() => this.tellVisibility());
    view.onDidDispose(() => {
      this.relay?.dispose();
      this.view = this.relay = undefined;
      this.shown = Promise.withResolvers();
    });
    view.webview.html = pageHtml(view.webview, this.pageFolder);
  }

  /** Bring the chat forward, with these messages for its page. Only for what the user has asked for. */
  async open(...messages: FromExtension[]): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    this.undelivered.push(...messages);
    this.flush();
  }

  /** The id of the conversation in front, unless it is a new one. It waits for a page to be mounted. */
  get conversationId(): Promise<string | undefined> {
    return this.shown.promise;
  }

  setBadge(badge: vscode.ViewBadge | undefined): void {
    this.badge = badge;
    // VS Code keeps the old badge when given undefined, and hides one of zero.
    if (this.view) this.view.badge = badge ?? { value: 0, tooltip: "" };
  }

  private receive(message: ToExtension | ClientMessage, page: vscode.Webview) {
    if (!isForExtension(message)) {
      this.relay?.send(message);
    } else if (message.type === "vscode/ready") {
      this.relay?.dispose();
      this.relay = new Relay(this.supervisor, (delivered) => void page.postMessage(delivered));
      this.tellVisibility();
      this.flush();
    } else if (message.type === "vscode/showing") {
      this.shown.resolve(message.conversationId);
      this.shown = { ...this.shown, promise: Promise.resolve(message.conversationId) };
    } else {
      void reportingErrors(() => this.onRequest(message));
    }
  }

  private tellVisibility() {
    void this.view?.webview.postMessage({ type: "vscode/visibility", hidden: !this.visible } satisfies FromExtension);
  }

  private flush() {
    if (this.relay) for (const message of this.undelivered.splice(0)) void this.view?.webview.postMessage(message);
  }
}

function isForExtension(message: ToExtension | ClientMessage): message is ToExtension {
  return message.type.startsWith("vscode/");
}
