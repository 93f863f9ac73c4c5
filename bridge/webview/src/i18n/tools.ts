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
  "kind.delegate": ["Subagent", "Subagente", "子代理"],
  "subagent.queued": ["Waiting for a free slot", "Esperando un hueco libre", "等待空闲名额"],
  "subagent.stop": ["Stop this subagent", "Detener este subagente", "停止此子代理"],
  "subagent.asks": ["Asked by the subagent “{name}”", "Lo pide el subagente «{name}»", "由子代理“{name}”请求"],
  "access.read_only": ["read-only", "solo lectura", "只读"],
  "access.confined": ["confined", "confinado", "受限"],
  "access.full": ["full rights", "sin límites", "完整权限"],
  "accessHint.read_only": [
    "In the sandbox, without network or secret files. Its writes are thrown away.",
    "En el entorno aislado, sin red ni archivos secretos. Lo que escribe se descarta.",
    "在沙箱中运行，没有网络和机密文件。写入的内容会被丢弃。",
  ],
  "accessHint.confined": [
    "In the sandbox. It can change the workspace, and cannot read your other files.",
    "En el entorno aislado. Puede cambiar el espacio de trabajo, pero no leer tus otros archivos.",
    "在沙箱中运行。可以更改工作区，但无法读取你的其他文件。",
  ],
  "accessHint.full": [
    "Outside the sandbox, with your rights.",
    "Fuera del entorno aislado, con tus permisos.",
    "在沙箱之外以你的权限运行。",
  ],
  "tool.start_job": ["Start in the background", "Iniciar en segundo plano", "在后台启动"],
  "tool.read_job": ["Read", "Leer", "读取"],
  "tool.stop_job": ["Stop", "Detener", "停止"],
  "tool.load_skill": ["Load a skill", "Cargar una habilidad", "加载技能"],
  "tool.analyze_images": ["Look at images", "Ver imágenes", "查看图片"],
} as const satisfies Phrases;
