import { createHash } from "node:crypto";
import { posix } from "node:path";
import * as vscode from "vscode";
import type { LineDiff } from "../protocol";
import { sidesOf } from "./sides";

const SCHEME = "whalepod-change";

/** If this is a side of one of our diffs, the conversation's name for the file that changed. */
export const changedPath = (uri: vscode.Uri) => (uri.scheme === SCHEME ? uri.fragment : undefined);

/** Shows a recorded change in the native diff editor. Today's disk is never read. */
export class DiffViewer {
  private readonly texts = new Map<string, string>();
  private readonly registrations = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => this.texts.get(uri.query),
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri, isClosed }) => {
      if (uri.scheme === SCHEME && isClosed) this.texts.delete(uri.query);
    }),
  );

  async open(path: string, diff: LineDiff): Promise<void> {
    const sides = sidesOf(diff, {
      unchanged: (first, last) => vscode.l10n.t("unchanged lines {0}-{1}", first, last),
      cut: vscode.l10n.t("the rest of the change is too large to show"),
      unknownEnd: vscode.l10n.t("any further lines are unchanged"),
    });
    // The same change opens the same tab. The file's name picks the highlighting.
    const change = createHash("sha256").update(path).update(JSON.stringify(diff)).digest("hex").slice(0, 16);
    const uris = Object.entries(sides).map(([side, text]) => {
      const query = `${change}-${side}`;
      this.texts.set(query, text);
      return vscode.Uri.from({ scheme: SCHEME, path: posix.join("/", path), query, fragment: path });
    });
    const title = vscode.l10n.t("{0} (Whalepod's change)", posix.basename(path));
    await vscode.commands.executeCommand("vscode.diff", ...uris, title, { preserveFocus: true });
  }

  dispose(): void {
    this.registrations.dispose();
  }
}
