import { defineConfig } from "vite";

// Files have fixed names, because the bridge lists those that it serves, and the VS Code extension writes its own HTML.
export default defineConfig({
  base: "./",
  build: {
    outDir: "../whalepod_bridge/static",
    emptyOutDir: true,
    target: ["chrome123", "firefox128", "safari17.5"],
    modulePreload: false,
    chunkSizeWarningLimit: 1024,
    rolldownOptions: {
      output: { entryFileNames: "app.js", chunkFileNames: "[name].js", assetFileNames: "app[extname]" },
      // "use client" in libraries means nothing without a server.
      checks: { moduleLevelDirective: false },
    },
  },
});
