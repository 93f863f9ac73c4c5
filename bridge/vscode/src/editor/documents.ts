import * as vscode from "vscode";

export type OpenFile = Pick<vscode.TextDocument, "uri" | "isDirty" | "encoding"> & { getText(): string };

/** The files on disk that the editor holds, as text or as a notebook. */
export function openFiles(): OpenFile[] {
  const { textDocuments, notebookDocuments } = vscode.workspace;
  const isOpenFile = ({ uri, isClosed }: { uri: vscode.Uri; isClosed: boolean }) => uri.scheme === "file" && !isClosed;
  return [...textDocuments.filter(isOpenFile), ...notebookDocuments.filter(isOpenFile).map(asFile)];
}

/** VS Code gives no access to what a notebook would save, so its text is its cells, laid out as Jupyter does. */
function asFile(notebook: vscode.NotebookDocument): OpenFile {
  const cells = () =>
    notebook.getCells().map(({ kind, document }) => ({
      cell_type: kind === vscode.NotebookCellKind.Code ? "code" : "markdown",
      source: document.getText().split(/(?<=\n)/),
    }));
  const getText = () => JSON.stringify({ cells: cells() }, null, 1);
  return { uri: notebook.uri, isDirty: notebook.isDirty, encoding: "utf8", getText };
}
