// What can build our environment on this machine: a Python with its own pip, or else uv.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { type Ending, pythonModule } from "./child";

export interface Installer {
  /** The command that makes an empty environment. */
  create(folder: string): string[];
  /** The start of a command that installs into the environment of `python`. */
  install(python: string): string[];
  env?: NodeJS.ProcessEnv;
  /** Why it failed, for a person. It names the package, if one was missing. */
  explain(ending: Ending, output: string): string;
}

const IS_RECENT = "import sys; assert sys.version_info >= (3, 11); print(sys.executable)";
const PIP_VERSION = "import ensurepip, venv; print(ensurepip.version())";
/** The versions for which `make lint` checks that every pin has a wheel. */
const CHECKED_PYTHONS = ">=3.11,<3.15";
const NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const PYTHONS = process.platform === "win32" ? ["py", ...NAMES] : NAMES;
// A uv that was installed a moment ago is not yet on VS Code's PATH.
const UVS = [
  "uv",
  join(homedir(), ".local/bin/uv"),
  ...(process.platform === "win32" ? [join(homedir(), "AppData/Local/Microsoft/WinGet/Links/uv")] : []),
];

/** What `code` prints, or undefined if this Python cannot run it. */
export function tryPython(python: string, code: string, cwd: string): Promise<string | undefined> {
  return outputOf(python, ["-I", "-X", "utf8", "-c", code], cwd);
}

export async function hasRipgrep(cwd: string): Promise<boolean> {
  return (await outputOf("rg", ["--version"], cwd)) !== undefined;
}

/**
 * pip comes first, because uv does not read the configuration in which a company names its index.
 * `cwd` is never the workspace, whose files could choose a Python.
 */
export async function findInstaller(configured: string, cwd: string): Promise<Installer> {
  let withoutVenv: string | undefined;
  for (const candidate of configured ? [configured] : PYTHONS) {
    const python = await tryPython(candidate, IS_RECENT, cwd);
    const pipVersion = python && (await tryPython(python, PIP_VERSION, cwd));
    if (python && pipVersion) return pip(python, pipVersion);
    withoutVenv ??= python;
  }
  if (configured && !withoutVenv) {
    throw new Error(
      vscode.l10n.t("The setting whalepod.pythonPath names {0}, which is not Python 3.11 or newer.", configured),
    );
  }
  for (const program of UVS) {
    if (await outputOf(program, ["--version"], cwd)) return uv(program, withoutVenv ?? CHECKED_PYTHONS);
  }
  throw new Error(
    vscode.l10n.t(
      "Whalepod needs uv, or Python 3.11 or newer with venv. Run this in a terminal, and try again: {0}",
      remedy(withoutVenv),
    ),
  );
}

function pip(base: string, version: string): Installer {
  // Most of these packages are never imported, so each is compiled on first use.
  const options = ["--no-compile", "--no-input", "--disable-pip-version-check"];
  // Later versions trust the system's certificates unasked, and earlier ones cannot.
  if (/^(23\.3|24\.[01])\b/.test(version)) options.push("--use-feature=truststore");
  return {
    create: (folder) => [...pythonModule(base, "venv"), folder],
    install: (python) => [...pythonModule(python, "pip"), "install", ...options],
    explain({ reason }, output) {
      // pip reports a pin that it cannot find as a conflict, also when the network is down.
      const pin = /\(constraint\) (\S+)/.exec(output)?.[1];
      return pin
        ? vscode.l10n.t("{0} could not be downloaded. Check the network and the setting http.proxy.", pin)
        : reason;
    },
  };
}

function uv(program: string, base: string): Installer {
  return {
    create: (folder) => [program, "venv", "--quiet", "--no-project", "--python", base, folder],
    install: (python) => [program, "pip", "install", "--quiet", "--python", python],
    // The setting's name changed between versions.
    env: { UV_SYSTEM_CERTS: "1", UV_NATIVE_TLS: "1" },
    explain: ({ complaints, reason }) => complaints.filter((line) => !line.startsWith("warning")).join(" ") || reason,
  };
}

/** One command that makes set-up possible. uv brings a Python of its own. */
function remedy(pythonWithoutVenv: string | undefined): string {
  if (process.platform === "win32") return "winget install astral-sh.uv";
  if (existsSync("/etc/alpine-release"))
    return `apk add python3 ripgrep${process.arch === "arm64" ? " python3-dev build-base" : ""}`;
  if (pythonWithoutVenv?.startsWith("/usr/bin/python3") && existsSync("/etc/debian_version"))
    return `sudo apt install ${pythonWithoutVenv.replace("/usr/bin/", "")}-venv`;
  return "curl -LsSf https://astral.sh/uv/install.sh | sh";
}

async function outputOf(program: string, args: string[], cwd: string): Promise<string | undefined> {
  try {
    const { stdout } = await promisify(execFile)(program, args, { cwd, timeout: 30_000, windowsHide: true });
    return stdout.trim();
  } catch {
    return undefined;
  }
}
