// Microsoft's Python Environments extension types an activation line into each new terminal, seconds late at
// times, and that interrupts what is running. So ours are kept from it, and run that line first.

import { dirname, isAbsolute } from "node:path";
import * as vscode from "vscode";
import { describe, log } from "../log";

const EXTENSION = "ms-python.vscode-python-envs";
const ANSWER_DEADLINE_MS = 5000;

interface Step {
  executable: string;
  args?: string[];
}

/** The part of that extension's API that we use. */
interface EnvironmentsApi {
  getEnvironment(scope: vscode.Uri): Promise<{ execInfo: ExecInfo } | undefined>;
}

interface ExecInfo {
  run: Step;
  activation?: Step[];
  shellActivation?: Map<string, Step[]>;
}

export interface Activation {
  /** Each is a command's words. All but absolute paths are in the shell's own syntax. */
  commands: string[][];
  /** Where the environment's programs are, for a terminal that has no shell. */
  programs?: string;
}

/** It passes over a terminal that was created hidden, also after that has been shown. */
export function mustStartHidden(): boolean {
  return vscode.extensions.getExtension(EXTENSION) !== undefined;
}

/** What the user's own terminal in `cwd` would be given. */
export async function activationFor(cwd: string, shell: string): Promise<Activation> {
  const info = await selectedIn(cwd);
  const key = shell === "powershell" ? "pwsh" : shell === "bash" && process.platform === "win32" ? "gitbash" : shell;
  const steps = info?.shellActivation?.get(key) ?? info?.shellActivation?.get("unknown") ?? info?.activation;
  if (!info || !steps?.length) return { commands: [] };
  const python = info.run.executable;
  return {
    commands: steps.map(({ executable, args = [] }) => [executable, ...args]),
    ...(isAbsolute(python) && { programs: dirname(python) }),
  };
}

async function selectedIn(cwd: string): Promise<ExecInfo | undefined> {
  const extension = vscode.extensions.getExtension<EnvironmentsApi | undefined>(EXTENSION);
  if (!extension?.isActive || !typesActivation()) return undefined;
  try {
    const late = new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), ANSWER_DEADLINE_MS));
    return (await Promise.race([extension.exports?.getEnvironment(vscode.Uri.file(cwd)), late]))?.execInfo;
  } catch (error) {
    log.warn(describe(error));
    return undefined;
  }
}

/** Otherwise activation is off, or the shell's start-up files do it. */
function typesActivation(): boolean {
  const settings = vscode.workspace.getConfiguration();
  const chosen = settings.inspect("python-envs.terminal.autoActivationType")?.globalValue;
  return chosen ? chosen === "command" : settings.get("python.terminal.activateEnvironment") !== false;
}
