import type { Phrases } from "./phrases";

/** A call's verb is its tool's own, if it has one here, or else its kind's, or else the tool's name. */
export const TOOLS = {
  "kind.read": ["Read", "Leer", "读取"],
  "kind.list": ["List", "Listar", "列出"],
  "kind.find": ["Find files", "Buscar archivos", "查找文件"],
  "kind.search": ["Search", "Buscar", "搜索"],
  "kind.create": ["Write", "Escribir", "写入"],
  "kind.edit": ["Edit", "Editar", "编辑"],
  "kind.move": ["Move", "Mover", "移动"],
  "kind.delete": ["Delete", "Eliminar", "删除"],
  "kind.execute": ["Run", "Ejecutar", "运行"],
  "kind.web_search": ["Search the web", "Buscar en la web", "搜索网页"],
  "kind.fetch": ["Read", "Leer", "读取"],
  "tool.start_job": ["Start in the background", "Iniciar en segundo plano", "在后台启动"],
  "tool.read_job": ["Read", "Leer", "读取"],
  "tool.stop_job": ["Stop", "Detener", "停止"],
  "tool.load_skill": ["Load a skill", "Cargar una habilidad", "加载技能"],
  "tool.analyze_images": ["Look at images", "Ver imágenes", "查看图片"],
} as const satisfies Phrases;
