import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { describe, log } from "../log";

export interface Ending {
  succeeded: boolean;
  /** The last lines that it wrote to stderr. */
  complaints: string[];
  /** The very last, or else how it ended. */
  reason: string;
}

const KEPT_COMPLAINTS = 20;

/** Start the runtime or an installer. `command` begins with the program. */
export function start(
  [program = "", ...args]: string[],
  options: { cwd: string; signal?: AbortSignal; env?: NodeJS.ProcessEnv },
  onLine: (line: string) => void,
) {
  const env = { ...process.env, ...proxyVariables(), ...options.env };
  const child = spawn(program, args, { ...options, env, windowsHide: true });
  let complaints: string[] = [];
  createInterface(child.stdout).on("line", onLine);
  createInterface(child.stderr).on("line", (line) => {
    log.warn(line);
    // Without the frame that Python draws around a group of exceptions.
    complaints = [...complaints, line.replace(/^[\s|+-]+/, "")].filter(Boolean).slice(-KEPT_COMPLAINTS);
  });
  const ended = new Promise<Ending>((resolve) => {
    child.on("error", (error) => resolve({ succeeded: false, complaints, reason: describe(error) }));
    child.on("exit", (code, signal) => {
      const finish = () =>
        resolve({ succeeded: code === 0, complaints, reason: complaints.at(-1) ?? signal ?? `exit ${code ?? ""}` });
      // A grandchild may hold the pipes open, and then "close" never comes.
      child.on("close", finish);
      setTimeout(finish, 500);
    });
  });
  return { child, ended };
}

/** Isolated, so that no file or variable of the user's stands in for one of our modules. */
export function pythonModule(python: string, module: string): string[] {
  return [python, "-I", "-u", "-m", module];
}

/** VS Code's proxy. Only for HTTPS, or a job's own requests to localhost would be sent there too. */
function proxyVariables(): NodeJS.ProcessEnv {
  const http = vscode.workspace.getConfiguration("http");
  // The user's values: a workspace does not choose where requests go.
  const proxy = http.inspect<string>("proxy")?.globalValue?.trim();
  if (!proxy || http.inspect("proxySupport")?.globalValue === "off") return {};
  const exempt = http.inspect<string[]>("noProxy")?.globalValue?.join(",");
  // Programs differ in which spelling wins.
  return { HTTPS_PROXY: proxy, https_proxy: proxy, ...(exempt && { NO_PROXY: exempt, no_proxy: exempt }) };
}
