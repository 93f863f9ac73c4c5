import * as vscode from "vscode";
import { insert, openFile, openLink, saveFile } from "./chat/actions";
import { attachExcerpt, attachFile, selectedIn } from "./chat/attachments";
import { Attention } from "./chat/attention";
import { ChatView, type PageRequest, VIEW_ID } from "./chat/view";
import { changedPath, DiffViewer } from "./diff/viewer";
import { log, reportingErrors } from "./log";
import { Supervisor } from "./runtime/supervisor";

export function activate(context: vscode.ExtensionContext): void {
  const supervisor = new Supervisor(context);
  const chat = new ChatView(vscode.Uri.joinPath(context.extensionUri, "dist", "page"), supervisor, answerPage);
  const attention = new Attention(supervisor, chat);
  const diffs = new DiffViewer();

  async function answerPage(request: PageRequest): Promise<void> {
    switch (request.type) {
      case "vscode/openDiff":
        return diffs.open(request.path, request.diff);
      case "vscode/openFile":
        return openFile(await fileInChat(request.path), request.line);
      case "vscode/insert":
        return insert(request.text);
      case "vscode/openLink":
        return openLink(request.url);
      case "vscode/saveFile":
        return saveFile(request.fileName, request.content);
      case "vscode/pickFiles":
        return addFiles((await vscode.window.showOpenDialog({ canSelectMany: true })) ?? []);
      case "vscode/notify":
        return chat.visible || request.evenIfHidden
          ? attention.notify(request.conversationId, request.text)
          : undefined;
      case "vscode/retryRuntime":
        supervisor.restart();
    }
  }

  async function fileInChat(shown: string) {
    return (await supervisor.editor()).resolve(shown, await chat.conversationId);
  }

  /** Opens the chat, to learn which conversation the file is for. */
  async function nameInChat(uri: vscode.Uri) {
    await chat.open();
    return (await supervisor.editor()).name(uri, await chat.conversationId);
  }

  async function addSelection(editor: vscode.TextEditor) {
    const { uri } = editor.document;
    // Taken before any wait, during which the user may type.
    const excerpts = selectedIn(editor);
    const shown = await nameInChat(uri);
    await chat.open(...excerpts.map((excerpt) => attachExcerpt(uri, shown, excerpt)));
  }

  /** A diff leaves most lines out, so its tab stands for the file itself. */
  async function addFile(given: vscode.Uri) {
    const changed = changedPath(given);
    const uri = changed ? await fileInChat(changed) : given;
    await chat.open(await attachFile(uri, await nameInChat(uri)));
  }

  async function addFiles(uris: vscode.Uri[]) {
    for (const uri of uris) await reportingErrors(() => addFile(uri));
  }

  const commands: Record<string, (...args: unknown[]) => unknown> = {
    openChat: () => chat.open(),
    newChat: () => chat.open({ type: "vscode/newChat" }),
    newIsolatedChat: () => chat.open({ type: "vscode/newChat", isolated: true }),
    reviewChanges: () => chat.open({ type: "vscode/reviewChanges" }),
    // A menu passes the file that was clicked, and the explorer then all that are selected.
    addFile: (clicked = vscode.window.activeTextEditor?.document.uri, selected) =>
      addFiles((Array.isArray(selected) ? selected : [clicked]).filter((uri) => uri instanceof vscode.Uri)),
    addSelection: () => vscode.window.activeTextEditor && addSelection(vscode.window.activeTextEditor),
    restart: () => supervisor.restart(),
    showLog: () => log.show(),
  };

  context.subscriptions.push(
    attention,
    diffs,
    { dispose: () => supervisor.stop() },
    vscode.window.registerWebviewViewProvider(VIEW_ID, chat, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      const affectsSetUp = ["whalepod.pythonPath", "http.proxy"].some((name) => change.affectsConfiguration(name));
      if (affectsSetUp && supervisor.status.state !== "open") supervisor.restart();
    }),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`whalepod.${name}`, (...args: unknown[]) => reportingErrors(() => run(...args))),
    ),
  );
  supervisor.restart();
}
