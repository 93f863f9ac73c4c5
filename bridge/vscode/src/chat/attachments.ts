// A file that the conversation has a name for, `shown`, is attached by its path. Anything else is handed over as a snapshot.

import { posix } from "node:path";
import * as vscode from "vscode";
import { selectedLines } from "../editor/state";
import type { FromExtension } from "../protocol";

/** Only a bound on what is read into memory. The runtime has its own, lower limits. */
const MAX_SNAPSHOT_MB = 40;

export async function attachFile(uri: vscode.Uri, shown: string | undefined): Promise<FromExtension> {
  if (shown) return byPath(uri, shown);
  const name = posix.basename(uri.path);
  // No file system has an untitled file, a log or a notebook's cell.
  if (vscode.workspace.fs.isWritableFileSystem(uri.scheme) === undefined) {
    return snapshot(name, Buffer.from((await vscode.workspace.openTextDocument(uri)).getText()));
  }
  if ((await vscode.workspace.fs.stat(uri)).size > MAX_SNAPSHOT_MB * 2 ** 20) {
    throw new Error(vscode.l10n.t("{0} is larger than {1} MB, and cannot be attached.", name, MAX_SNAPSHOT_MB));
  }
  return snapshot(name, await vscode.workspace.fs.readFile(uri));
}

export interface Excerpt {
  text: string;
  startLine: number;
  endLine: number;
}

/** Each selection, top to bottom, or else the cursor's line. */
export function selectedIn({ document, selections, selection }: vscode.TextEditor): Excerpt[] {
  const chosen = selections.filter(({ isEmpty }) => !isEmpty).sort((a, b) => a.start.compareTo(b.start));
  const ranges = chosen.length > 0 ? chosen : [document.lineAt(selection.active).range];
  return ranges.map((range) => ({ text: document.getText(range), ...selectedLines(range) }));
}

export function attachExcerpt(uri: vscode.Uri, shown: string | undefined, excerpt: Excerpt): FromExtension {
  return shown ? byPath(uri, shown, excerpt) : snapshot(posix.basename(uri.path), Buffer.from(excerpt.text));
}

function byPath(uri: vscode.Uri, name: string, excerpt?: Excerpt): FromExtension {
  return { type: "vscode/attach", attachment: { kind: "path", name, size: 0, location: uri.fsPath, ...excerpt } };
}

function snapshot(name: string, bytes: Uint8Array): FromExtension {
  return { type: "vscode/attachData", name, data: Buffer.from(bytes).toString("base64") };
}
