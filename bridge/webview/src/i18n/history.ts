import type { Phrases } from "./phrases";

export const HISTORY = {
  storedChats: ["Chats", "Chats", "对话"],
  trash: ["Trash", "Papelera", "回收站"],
  trashEmpty: ["The trash is empty.", "La papelera está vacía.", "回收站是空的。"],
  trashHint: [
    "What you delete, and what a retry drops, stays here for 30 days.",
    "Lo que eliminas, y lo que descarta un reintento, se queda aquí 30 días.",
    "已删除的对话和重试时丢弃的内容会在这里保留 30 天。",
  ],
  trashedAgo: ["Deleted {ago}", "Eliminado {ago}", "删除时间：{ago}"],
  rewoundAgo: ["As it was before a retry, {ago}", "Como estaba antes de un reintento, {ago}", "重试前的版本：{ago}"],
  restoreChat: ["Restore", "Restaurar", "恢复"],
  restoredChat: ["Restored “{title}”", "Se restauró «{title}»", "已恢复“{title}”"],
  erase: ["Delete for good", "Eliminar para siempre", "永久删除"],
  eraseTitle: ["Delete “{title}” for good?", "¿Eliminar «{title}» para siempre?", "永久删除“{title}”？"],
  eraseText: [
    "The messages, images and undo data cannot be brought back. Your files stay as they are.",
    "Los mensajes, las imágenes y los datos para deshacer no se podrán recuperar. Tus archivos no cambian.",
    "消息、图片和撤销数据将无法找回。你的文件不受影响。",
  ],
  emptyTrash: ["Empty the trash", "Vaciar la papelera", "清空回收站"],
  emptyTrashTitle: [
    "Delete {n} chat for good?|Delete {n} chats for good?",
    "¿Eliminar {n} chat para siempre?|¿Eliminar {n} chats para siempre?",
    "永久删除 {n} 个对话？",
  ],
  historyProblem: [
    "A stored file needs attention",
    "Un archivo guardado requiere atención",
    "有一个已保存的文件需要处理",
  ],
} as const satisfies Phrases;
