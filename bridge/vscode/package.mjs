// Packs the bundle with the page, the wheel and the pins that `make vsix` has prepared.

import { createVSIX } from "@vscode/vsce";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { env } from "node:process";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const wheel = `whalepod-${version}-py3-none-any.whl`;

for (const folder of ["dist/page", "dist/python", "dist/images"]) rmSync(folder, { recursive: true, force: true });
cpSync("../whalepod_bridge/static", "dist/page", { recursive: true });
cpSync(`../../dist/${wheel}`, `dist/python/${wheel}`);
cpSync("../../constraints.txt", "dist/python/constraints.txt");
cpSync("../../dist/requirements.txt", "dist/python/requirements.txt");
for (const name of ["chat.png", "sidebar.png"]) cpSync(`../../docs/images/${name}`, `dist/images/${name}`);

// VS Code shows a README's pictures only from an HTTPS address. Without one, the walkthrough has them.
const imagesUrl = env.IMAGES_URL;
const readme = readFileSync("README.md", "utf8").replace(/^(!\[.*\])\(.*\/(.*)\)\n\n/gm, (_, label, name) =>
  imagesUrl ? `${label}(${imagesUrl}/${name})\n\n` : "",
);
writeFileSync("dist/README.md", readme);

await createVSIX({
  packagePath: `../../dist/whalepod-${version}.vsix`,
  readmePath: "dist/README.md",
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
