// What the page and the VS Code extension say to each other. Protocol messages travel beside these, and are relayed.

import type { Attachment, LineDiff } from "./protocol.generated";

/** `refused` is for a browser whose token is missing, or is that of an earlier run. */
export type ConnectionState = "starting" | "open" | "closed" | "failed" | "refused";

export type ToExtension =
  /** Sent on every mount. The extension opens a fresh socket for the page. */
  | { type: "vscode/ready" }
  /** Follows `vscode/ready`, and each change. Paths are meant in this conversation's folders, or else the window's. */
  | { type: "vscode/showing"; conversationId?: string }
  /** `path` is as the runtime shows it (`./src/a.py`). */
  | { type: "vscode/openDiff"; path: string; diff: LineDiff }
  | { type: "vscode/openFile"; path: string; line?: number }
  | { type: "vscode/insert"; text: string }
  | { type: "vscode/openLink"; url: string }
  | { type: "vscode/saveFile"; fileName: string; content: string }
  /** Answered with one `vscode/attach` or `vscode/attachData` for each file picked. */
  | { type: "vscode/pickFiles" }
  /** A conversation needs the user, or has ended, while the user is looking elsewhere. */
  | { type: "vscode/notify"; conversationId: string; text: string; evenIfHidden?: boolean }
  | { type: "vscode/retryRuntime" };

export type FromExtension =
  /** On `open` the page sends `initializeProtocol`. `detail` is shown to the user. */
  | { type: "vscode/connection"; state: ConnectionState; detail?: string }
  | { type: "vscode/visibility"; hidden: boolean }
  | { type: "vscode/newChat"; isolated?: boolean }
  | { type: "vscode/showConversation"; conversationId: string }
  /** A workspace path or a selection. */
  | { type: "vscode/attach"; attachment: Attachment }
  /** A file from outside the workspace, or an image, in base64. */
  | { type: "vscode/attachData"; name: string; data: string }
  | { type: "vscode/reviewChanges" };
