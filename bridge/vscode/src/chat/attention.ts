import * as vscode from "vscode";
import { withoutLinks } from "../log";
import {
  type FromExtension,
  PROTOCOL_VERSION,
  type ServerMessage,
  type Statuses,
  type Summary,
  type TurnEnded,
} from "../protocol";
import type { Supervisor } from "../runtime/supervisor";
import { Relay } from "./relay";
import type { ChatView } from "./view";

const UNREAD: Summary["status"][] = ["completed", "error", "interrupted"];

/**
 * The badge, and notifications while the chat is hidden. It has a socket of its own, since the page may be gone.
 * While the chat shows, the page knows which conversation is in front, and asks for notifications itself.
 */
export class Attention {
  /** By conversation id. The runtime decides their statuses, and stores them. */
  private readonly summaries = new Map<string, Summary>();
  private workspaceUri?: string;
  private readonly relay: Relay;

  constructor(
    supervisor: Supervisor,
    private readonly chat: ChatView,
  ) {
    this.relay = new Relay(supervisor, (message) => this.receive(message));
  }

  async notify(conversationId: string, text: string): Promise<void> {
    if (!vscode.workspace.getConfiguration("whalepod").get<boolean>("notifications")) return;
    if (await vscode.window.showInformationMessage(withoutLinks(text), vscode.l10n.t("Open chat"))) {
      await this.chat.open({ type: "vscode/showConversation", conversationId });
    }
  }

  dispose(): void {
    this.relay.dispose();
  }

  private receive(message: ServerMessage | FromExtension) {
    if (message.type === "statuses") {
      this.noteStatuses(message);
    } else if (message.type === "settings") {
      this.workspaceUri = message.workspace.uri;
      this.updateBadge();
    } else if (message.type === "turnEnded") {
      this.noteEnding(message);
    } else if (message.type === "vscode/connection" && message.state === "open") {
      this.relay.send({ type: "initializeProtocol", protocolVersion: PROTOCOL_VERSION });
      this.relay.send({ type: "getSettings" });
      this.relay.send({ type: "watchStatus" });
    } else if (message.type === "vscode/connection") {
      this.summaries.clear();
      this.updateBadge();
    }
  }

  private noteStatuses({ conversations }: Statuses) {
    for (const summary of conversations) {
      const { id, title, status } = summary;
      if (status === "waiting_user" && this.summaries.get(id)?.status !== status && !this.chat.visible) {
        void this.notify(id, vscode.l10n.t("“{0}” is waiting for you.", title));
      }
      this.summaries.set(id, summary);
    }
    this.updateBadge();
  }

  private noteEnding({ conversationId, title, status }: TurnEnded) {
    if (this.chat.visible || status === "cancelled" || status === "interrupted") return;
    const text =
      status === "completed" ? vscode.l10n.t("“{0}” has finished.", title) : vscode.l10n.t("“{0}” has failed.", title);
    void this.notify(conversationId, text);
  }

  private updateBadge() {
    // An ending in another workspace is for that one's window to count.
    const value = [...this.summaries.values()].filter(
      ({ status, workspaceUri }) =>
        status === "waiting_user" || (UNREAD.includes(status) && workspaceUri === this.workspaceUri),
    ).length;
    this.chat.setBadge(value ? { value, tooltip: vscode.l10n.t("Chats to look at: {0}", value) } : undefined);
  }
}
