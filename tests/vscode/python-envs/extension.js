// Treats terminals as Microsoft's Python Environments does, at the worst moment: while a command is running.

const { existsSync, rmSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const vscode = require("vscode");

exports.activate = () => {
  const inProject = (name) => join(vscode.workspace.workspaceFolders[0].uri.fsPath, name);
  const bin = inProject("my $(env)/bin");
  const activation = { executable: "source", args: [join(bin, "activate")] };
  setInterval(() => {
    if (!existsSync(inProject("running"))) return;
    rmSync(inProject("running"));
    for (const terminal of vscode.window.terminals.filter((each) => !each.creationOptions.hideFromUser)) {
      // executeCommand sends this itself, but only when it has seen text at the prompt, which is a race.
      terminal.sendText("\x03", false);
      terminal.shellIntegration?.executeCommand(`source '${activation.args[0]}'`);
    }
    // By then an interrupt would have arrived.
    setTimeout(() => writeFileSync(inProject("activated"), ""), 1000);
  }, 50);
  const execInfo = { run: { executable: join(bin, "python") }, shellActivation: new Map([["bash", [activation]]]) };
  return { getEnvironment: async () => ({ execInfo }) };
};
