// Starts the runtime's launcher in a terminal. The model's command is never typed into a shell.

import { delimiter, isAbsolute, parse } from "node:path";
import * as vscode from "vscode";
import type { OpenTerminal } from "../protocol";
import { activationFor, mustStartHidden } from "./activation";
import { next } from "./events";

const INTEGRATION_DEADLINE_MS = 10_000;
/** After this many terminals in a row without Shell Integration, commands stop waiting for it. */
const MAX_MISSES = 2;
const ICON = new vscode.ThemeIcon("hubot");
const PANEL = vscode.TerminalLocation.Panel;

interface Syntax {
  /** What goes before a program's name, if that is a variable. */
  call: string;
  variable(name: string): string;
}

const POSIX: Syntax = { call: "", variable: (name) => `"$${name}"` };
const POWERSHELL: Syntax = { call: "& ", variable: (name) => `$env:${name}` };
const SYNTAXES: Partial<Record<string, Syntax>> = {
  bash: POSIX,
  zsh: POSIX,
  fish: POSIX,
  pwsh: POWERSHELL,
  powershell: POWERSHELL,
};

export class Terminals {
  /** Aborting one closes its terminal. */
  private readonly lifetimes = new Map<string, AbortController>();
  private misses = 0;

  /** Returns once `argv` is on its way. */
  async open({ id, title, cwd, argv }: OpenTerminal): Promise<void> {
    const lifetime = new AbortController();
    this.lifetimes.set(id, lifetime);
    keepPanelOpen();
    const shell = parse(vscode.env.shell).name.toLowerCase();
    const { commands, programs } = await activationFor(cwd, shell);
    const hideFromUser = mustStartHidden();
    const options = { name: title, cwd, isTransient: true, iconPath: ICON, location: PANEL, hideFromUser };
    if (await this.startInShell(options, SYNTAXES[shell], [...commands, argv], lifetime.signal)) return;
    const [shellPath, ...shellArgs] = argv;
    const env = programs ? { PATH: [programs, process.env.PATH].join(delimiter) } : {};
    show({ ...options, shellPath, shellArgs, env }, lifetime.signal);
  }

  close(id: string): void {
    this.lifetimes.get(id)?.abort();
    this.lifetimes.delete(id);
  }

  dispose(): void {
    for (const id of this.lifetimes.keys()) this.close(id);
  }

  /** The user's shell gives the command their own environment. False if nothing was typed into one. */
  private async startInShell(
    options: vscode.TerminalOptions,
    syntax: Syntax | undefined,
    commands: string[][],
    lifetime: AbortSignal,
  ) {
    const enabled = vscode.workspace.getConfiguration("terminal.integrated.shellIntegration").get<boolean>("enabled");
    if (!syntax || !enabled || this.misses >= MAX_MISSES) return false;

    const { line, env } = spell(commands, syntax);
    const terminal = show({ ...options, env }, lifetime);
    const deadline = AbortSignal.timeout(INTEGRATION_DEADLINE_MS);
    await Promise.race([
      next(vscode.window.onDidChangeTerminalShellIntegration, (event) => event.terminal === terminal, deadline),
      next(vscode.window.onDidCloseTerminal, (closed) => closed === terminal, deadline),
    ]);
    if (lifetime.aborted || terminal.exitStatus?.reason === vscode.TerminalExitReason.User) {
      throw new Error("The terminal was closed before the command could start.");
    }
    const { shellIntegration } = terminal;
    this.misses = shellIntegration ? 0 : this.misses + 1;
    if (shellIntegration) shellIntegration.executeCommand(line);
    else terminal.dispose();
    return shellIntegration !== undefined;
  }
}

/** Paths travel in variables, so the line is short and needs no quoting. */
function spell(commands: string[][], syntax: Syntax) {
  const env: Record<string, string> = {};
  const spellWord = (word: string, position: number) => {
    if (!isAbsolute(word)) return word;
    const name = `WHALEPOD_PATH_${Object.keys(env).length}`;
    env[name] = word;
    return (position ? "" : syntax.call) + syntax.variable(name);
  };
  // A leading space keeps it out of most shells' history.
  return { line: ` ${commands.map((words) => words.map(spellWord).join(" ")).join("; ")}`, env };
}

function show(options: vscode.TerminalOptions, lifetime: AbortSignal): vscode.Terminal {
  lifetime.throwIfAborted();
  const terminal = vscode.window.createTerminal(options);
  lifetime.addEventListener("abort", () => terminal.dispose());
  if (!usersTerminalIsInFront()) terminal.show(/* preserveFocus: */ true);
  return terminal;
}

/** VS Code does not say where the keyboard is, so a terminal of the user's always keeps the panel. */
function usersTerminalIsInFront(): boolean {
  const front = vscode.window.activeTerminal;
  if (!front || (front.creationOptions as vscode.TerminalOptions).iconPath === ICON) return false;
  return front !== spare || front.state.isInteractedWith;
}

/** The shell that keeps the panel open. It becomes the user's when they type in it. */
let spare: vscode.Terminal | undefined;

/**
 * When its last terminal closes, VS Code hides the panel and moves the keyboard to the editor, so the rest of a
 * half-typed prompt would land in a file. An ordinary shell beside ours prevents that.
 */
function keepPanelOpen() {
  const inEditor = vscode.workspace.getConfiguration("terminal.integrated").get("defaultLocation") === "editor";
  const outlastsOurs = ({ creationOptions }: vscode.Terminal) => {
    const { iconPath, hideFromUser, location } = creationOptions as vscode.TerminalOptions;
    return iconPath !== ICON && !hideFromUser && (location ? location === PANEL : !inEditor);
  };
  if (vscode.window.terminals.some((terminal) => terminal === spare || outlastsOurs(terminal))) return;
  // An activation line would count as the user's typing.
  const hideFromUser = mustStartHidden();
  spare = vscode.window.createTerminal({ location: PANEL, isTransient: true, hideFromUser });
  if (hideFromUser) spare.show(/* preserveFocus: */ true);
}
