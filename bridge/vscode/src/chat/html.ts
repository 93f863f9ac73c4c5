import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** The page may load our own files and show images that it already holds. It can reach nothing else. */
export function pageHtml(webview: vscode.Webview, folder: vscode.Uri): string {
  const nonce = randomUUID();
  const url = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data: blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="${vscode.env.language}">
  <head>
    <meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>Whalepod</title>
    <link rel="stylesheet" href="${url("app.css")}" />
  </head>
  <body>
    <div id="root"></div>
    <script type="module" nonce="${nonce}" src="${url("app.js")}"></script>
  </body>
</html>`;
}
