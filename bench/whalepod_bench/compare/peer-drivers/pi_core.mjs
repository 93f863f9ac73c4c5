// pi-agent-core as a library, with nothing stored.
import { readFile, writeFile } from "node:fs/promises";

const [modules, prompt, conversations] = process.argv.slice(2);
const { Agent } = await import(`${modules}/@mariozechner/pi-agent-core/dist/index.js`);
const { getModel, Type } = await import(`${modules}/@mariozechner/pi-ai/dist/index.js`);

// pi knows DeepSeek by its address, so at another it must be told that the `developer` role is refused.
const flash = getModel("deepseek", "deepseek-v4-flash");
const compat = { ...flash.compat, supportsDeveloperRole: false };
const model = { ...flash, compat, baseUrl: process.env.DEEPSEEK_BASE_URL };
const read = {
  name: "read_file",
  label: "read",
  description: "Read a text file.",
  parameters: Type.Object({ path: Type.String() }),
  execute: async (_id, { path }) => ({ content: [{ type: "text", text: await readFile(path, "utf8") }], details: {} }),
};

// The library has no tools. These do the least that the work needs: no preview, undo or sync.
async function changingTools() {
  const { execFile } = await import("node:child_process");
  const said = (text) => ({ content: [{ type: "text", text }], details: {} });
  const edit = {
    name: "edit_file",
    label: "edit",
    description: "Replace text in a file.",
    parameters: Type.Object({ path: Type.String(), search: Type.String(), replace: Type.String() }),
    execute: async (_id, { path, search, replace }) => {
      await writeFile(path, (await readFile(path, "utf8")).replace(search, replace));
      return said("Edited.");
    },
  };
  const bash = {
    name: "bash",
    label: "bash",
    description: "Run a command.",
    parameters: Type.Object({ command: Type.String() }),
    execute: (_id, { command }) =>
      new Promise((resolve) => execFile("bash", ["-c", command], (_error, out, err) => resolve(said(out + err)))),
  };
  return [edit, bash];
}
const tools = /edit|command|team/.test(prompt) ? await changingTools() : [read];

async function converse() {
  const initialState = { systemPrompt: "You are a coding agent.", model, tools, thinkingLevel: "high" };
  const agent = new Agent({ initialState });
  agent.subscribe(() => {});
  await agent.prompt(prompt);
  if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
}

await Promise.all(Array.from({ length: Number(conversations) }, converse));
