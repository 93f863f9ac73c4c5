import type { Phrases } from "./phrases";

/** What "always allow" covers, on an approval and in Settings. */
export const RULES = {
  scopes: ["What to always allow", "Qué permitir siempre", "始终允许的范围"],
  "covers.words": [
    "Any command or job that starts with",
    "Cualquier comando o tarea que empiece por",
    "以下列内容开头的任何命令或后台任务",
  ],
  "covers.or": ["or", "o", "或"],
  "covers.exact": ["Only this command, in {folder}", "Solo este comando, en {folder}", "仅限在 {folder} 中运行此命令"],
  "covers.job": ["Only this job, in {folder}", "Solo esta tarea, en {folder}", "仅限在 {folder} 中运行此后台任务"],
  "covers.edits": [
    "All edits: creating and changing files, but not moving or deleting them",
    "Todas las ediciones: crear y modificar archivos, pero no moverlos ni eliminarlos",
    "所有编辑：创建和修改文件，但不包括移动或删除",
  ],
  "covers.tool": ["Any call of the tool", "Cualquier llamada a la herramienta", "对此工具的任何调用"],
  "covers.tool.delete_file": ["Deleting any file", "Eliminar cualquier archivo", "删除任何文件"],
  "covers.tool.move_file": ["Moving any file", "Mover cualquier archivo", "移动任何文件"],

  "section.rules": ["Always allowed", "Siempre permitido", "始终允许"],
  "rules.conversation": ["In this chat", "En este chat", "在此对话中"],
  "rules.workspace": ["In this workspace", "En este espacio", "在此工作区中"],
  noRules: [
    "Nothing yet. Add a rule under Options on an approval.",
    "Nada todavía. Añade una regla en Opciones, al aprobar una acción.",
    "暂无规则。可在审批卡片的“选项”中添加。",
  ],
  revoke: ["Revoke", "Revocar", "撤销"],
} as const satisfies Phrases;
