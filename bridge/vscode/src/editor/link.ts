import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { describe } from "../log";
import type { EditorAnswer, FromEditor, NamePath, ResolvePath, ToEditor } from "../protocol";
import { type Address, connect, type Socket } from "../runtime/socket";
import { errorsIn } from "./diagnostics";
import { openFiles } from "./documents";
import { pushState } from "./state";
import { Terminals } from "./terminals";

/** The socket on which this window lends the runtime its documents, secrets and terminals. */
export class EditorLink {
  private socket!: Socket<FromEditor>;
  private readonly ready = Promise.withResolvers<undefined>();
  private readonly waiting = new Map<string, (answer: Partial<EditorAnswer>) => void>();
  private readonly terminals = new Terminals();

  private constructor(private readonly secrets: vscode.SecretStorage) {}

  /** Returns once the runtime knows the folders, and whether they are trusted. */
  static async open(address: Address, secrets: vscode.SecretStorage): Promise<EditorLink> {
    const link = new EditorLink(secrets);
    link.socket = await connect(address, "/editor", (message: ToEditor) => link.receive(message));
    const send = (message: FromEditor) => link.socket.send(message);
    const loans = vscode.Disposable.from(
      pushState(send),
      secrets.onDidChange(() => send({ type: "secretsChanged" })),
      link.terminals,
    );
    void link.closed.then(() => {
      loans.dispose();
      const error = vscode.l10n.t("Whalepod's runtime has stopped.");
      link.ready.reject(new Error(error));
      for (const answer of link.waiting.values()) answer({ error });
    });
    await link.ready.promise;
    return link;
  }

  get closed(): Promise<void> {
    return this.socket.closed;
  }

  /** The file that a conversation, or else a new one, calls `shown`, such as `./src/a.py`. */
  async resolve(shown: string, conversationId?: string): Promise<vscode.Uri> {
    return vscode.Uri.file((await this.ask({ type: "resolvePath", id: randomUUID(), shown, conversationId })) ?? "");
  }

  /** What a conversation, or else a new one, calls this file, unless it is outside its workspace. */
  async name(uri: vscode.Uri, conversationId?: string): Promise<string | undefined> {
    if (uri.scheme !== "file") return undefined;
    return this.ask({ type: "namePath", id: randomUUID(), path: uri.fsPath, conversationId });
  }

  private async ask(question: ResolvePath | NamePath): Promise<string | undefined> {
    const { text, error } = await new Promise<Partial<EditorAnswer>>((resolve) => {
      this.waiting.set(question.id, resolve);
      this.socket.send(question);
    });
    this.waiting.delete(question.id);
    if (error) throw new Error(error);
    return text;
  }

  private receive(message: ToEditor): void {
    switch (message.type) {
      case "editorReady":
        this.ready.resolve(undefined);
        break;
      case "editorAnswer":
        this.waiting.get(message.id)?.(message);
        break;
      case "getUnsavedText":
        void this.answer(message.id, () =>
          openFiles()
            .find(({ uri, isDirty }) => isDirty && uri.fsPath === message.path)
            ?.getText(),
        );
        break;
      case "getDiagnostics":
        void this.answer(message.id, () => errorsIn(vscode.Uri.file(message.path)));
        break;
      case "getSecret":
        void this.answer(message.id, () => this.secrets.get(message.origin));
        break;
      case "setSecret": {
        const { origin, key } = message;
        void this.answer(message.id, () => (key ? this.secrets.store(origin, key) : this.secrets.delete(origin)));
        break;
      }
      case "openTerminal":
        void this.answer(message.id, () => this.terminals.open(message));
        break;
      case "closeTerminal":
        this.terminals.close(message.id);
    }
  }

  private async answer(id: string, work: () => unknown) {
    try {
      const result = await work();
      this.socket.send({ type: "editorAnswer", id, text: typeof result === "string" ? result : undefined });
    } catch (error) {
      this.socket.send({ type: "editorAnswer", id, error: describe(error) });
    }
  }
}
