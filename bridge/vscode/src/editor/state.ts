// Pushes what the editor holds to the runtime, now and at each change.

import { existsSync } from "node:fs";
import * as vscode from "vscode";
import type { FromEditor } from "../protocol";
import { openFiles } from "./documents";

const MAX_SELECTION_CHARACTERS = 100_000;
const SELECTION_DELAY_MS = 50;

export function workspaceFolders(): string[] {
  const uris = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
  return uris.filter((uri) => uri.scheme === "file" && existsSync(uri.fsPath)).map((uri) => uri.fsPath);
}

/** Lines count from 1. A selection that ends at the start of a line leaves that line out. */
export function selectedLines({ start, end }: vscode.Range) {
  return { startLine: start.line + 1, endLine: end.character === 0 && end.line > start.line ? end.line : end.line + 1 };
}

export function pushState(send: (message: FromEditor) => void): vscode.Disposable {
  let lastDocuments = "";
  const pushDocuments = () => {
    const documents = openFiles().map(({ uri, isDirty, encoding }) => ({ path: uri.fsPath, dirty: isDirty, encoding }));
    const summary = JSON.stringify(documents);
    if (summary !== lastDocuments) send({ type: "documentsOpened", documents });
    lastDocuments = summary;
  };
  const pushSave = ({ uri }: { uri: vscode.Uri }) => {
    pushDocuments();
    if (uri.scheme === "file") send({ type: "documentSaved", path: uri.fsPath });
  };
  const pushWorkspace = () =>
    send({ type: "workspaceOpened", folders: workspaceFolders(), trusted: vscode.workspace.isTrusted });
  let pendingFocus: NodeJS.Timeout | undefined;
  const pushFocusSoon = () => {
    clearTimeout(pendingFocus);
    pendingFocus = setTimeout(() => send(focus()), SELECTION_DELAY_MS);
  };

  pushDocuments();
  send(focus());
  pushWorkspace();
  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(pushDocuments),
    vscode.workspace.onDidCloseTextDocument(pushDocuments),
    vscode.workspace.onDidChangeTextDocument(pushDocuments),
    vscode.workspace.onDidSaveTextDocument(pushSave),
    vscode.workspace.onDidOpenNotebookDocument(pushDocuments),
    vscode.workspace.onDidCloseNotebookDocument(pushDocuments),
    vscode.workspace.onDidChangeNotebookDocument(pushDocuments),
    vscode.workspace.onDidSaveNotebookDocument(pushSave),
    // A notebook can become dirty, or clean, with no event of its own.
    vscode.window.tabGroups.onDidChangeTabs(pushDocuments),
    vscode.workspace.onDidChangeWorkspaceFolders(pushWorkspace),
    vscode.workspace.onDidGrantWorkspaceTrust(pushWorkspace),
    vscode.window.onDidChangeActiveTextEditor(pushFocusSoon),
    vscode.window.onDidChangeTextEditorSelection(pushFocusSoon),
    { dispose: () => clearTimeout(pendingFocus) },
  );
}

function focus(): FromEditor {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return { type: "editorFocused", startLine: 1, endLine: 1 };
  const { document, selection } = editor;
  return {
    type: "editorFocused",
    path: document.uri.fsPath,
    selection: document.getText(selection).slice(0, MAX_SELECTION_CHARACTERS),
    ...selectedLines(selection),
  };
}
