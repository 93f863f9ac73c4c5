import * as vscode from "vscode";
import { EditorLink } from "../editor/link";
import { workspaceFolders } from "../editor/state";
import { describe, log } from "../log";
import { pythonModule, start } from "./child";
import { ensureEnvironment } from "./environment";
import type { Address } from "./socket";

const RESTARTS = 3;
/** A runtime that has lived this long renews the budget. */
const STEADY_MS = 5 * 60_000;
const START_DEADLINE_MS = 60_000;
const STOP_GRACE_MS = 10_000;

export type Status =
  | { state: "starting" | "closed" | "failed"; detail?: string }
  | { state: "open"; address: Address; editor: EditorLink };

/** Keeps one runtime alive for this window, within a budget of restarts. */
export class Supervisor {
  status: Status = { state: "starting" };
  private readonly changes = new vscode.EventEmitter<Status>();
  readonly onDidChange = this.changes.event;
  private stopping = new AbortController();
  private supervising = Promise.resolve();

  constructor(private readonly context: vscode.ExtensionContext) {}

  /** Start a runtime with a fresh budget, once the last one has ended. */
  restart(): void {
    const stopped = this.stop();
    const { signal } = (this.stopping = new AbortController());
    this.supervising = stopped
      .then(() => this.supervise(signal))
      .catch((error: unknown) => {
        if (signal.aborted) return;
        log.error(describe(error));
        this.announce({ state: "failed", detail: describe(error) });
      });
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.supervising;
  }

  /** The link to the runtime, waiting for one that is starting. */
  async editor(): Promise<EditorLink> {
    while (this.status.state !== "open") {
      if (this.status.state === "failed") throw new Error(this.status.detail);
      await new Promise((resolve) => {
        const listener = this.onDidChange(() => resolve(listener.dispose()));
      });
    }
    return this.status.editor;
  }

  private async supervise(signal: AbortSignal) {
    for (let deaths = 0; ;) {
      signal.throwIfAborted();
      this.announce({ state: "starting" });
      const onProgress = (detail: string) => this.announce({ state: "starting", detail });
      const python = await ensureEnvironment(this.context, onProgress, signal);
      const started = Date.now();
      const reason = await this.serve(python, signal);
      signal.throwIfAborted();
      log.error(`The runtime ended: ${reason}`);
      deaths = Date.now() - started > STEADY_MS ? 1 : deaths + 1;
      if (deaths > RESTARTS) throw new Error(vscode.l10n.t("Whalepod's runtime keeps stopping: {0}", reason));
    }
  }

  /** Run one process to its end, and say why it ended. */
  private async serve(python: string, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    const folders = workspaceFolders().flatMap((folder) => ["--workspace", folder]);
    const args = ["serve", "--json", "--port", "0", "--editor", ...folders];
    // That line holds the token, so stdout is never logged.
    const firstLine = Promise.withResolvers<string>();
    const { child, ended } = start(
      [...pythonModule(python, "whalepod_bridge"), ...args],
      { cwd: this.context.globalStorageUri.fsPath },
      firstLine.resolve,
    );
    const stop = () => {
      child.stdin.end();
      setTimeout(() => child.kill("SIGKILL"), STOP_GRACE_MS).unref();
    };
    signal.addEventListener("abort", stop);
    const abandon = setTimeout(stop, START_DEADLINE_MS);
    const link = async () => {
      const address = JSON.parse(await firstLine.promise) as Address;
      const editor = await EditorLink.open(address, this.context.secrets);
      clearTimeout(abandon);
      log.info(`The runtime is process ${child.pid ?? ""}, at ${address.url}`);
      this.announce({ state: "open", address, editor });
      await editor.closed;
    };
    // Without its editor a runtime has no key, no trust and no terminal, so the two end together.
    await Promise.race([ended, link().catch((error: unknown) => log.error(describe(error)))]);
    clearTimeout(abandon);
    signal.removeEventListener("abort", stop);
    this.announce({ state: "closed" });
    stop();
    return (await ended).reason;
  }

  private announce(status: Status) {
    this.status = status;
    this.changes.fire(status);
  }
}
