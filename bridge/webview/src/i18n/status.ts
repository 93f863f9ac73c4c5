import type { Phrases } from "./phrases";

/** What a chat says about its own state, where the user could not tell otherwise. */
export const STATUS = {
  "state.interrupted": ["Interrupted", "Interrumpido", "已中断"],
  "state.elsewhere": ["Running in another window", "En marcha en otra ventana", "正在另一窗口运行"],
  runningElsewhere: [
    "Another window or program is at work in this chat. Its turn shows here when it ends.",
    "Otra ventana u otro programa está trabajando en este chat. Su turno aparecerá aquí al terminar.",
    "另一个窗口或程序正在此对话中工作，结束后会显示在这里。",
  ],
  heldDraft: ["Held back", "Retenido", "已暂留"],
  waitingForOtherEdit: [
    "Waiting for an edit in another window",
    "Esperando una edición en otra ventana",
    "等待另一窗口完成编辑",
  ],
  forkLeftOut: [
    "The turn that is still running was left out of this fork.",
    "El turno que sigue en marcha no se incluyó en esta copia.",
    "仍在运行的那一轮未包含在此分支中。",
  ],

  defaultsHint: [
    "A mode that allows more applies only to new chats. One that allows less applies at once, except where you have chosen a chat's own.",
    "Un modo que permite más solo se aplica a los chats nuevos. Uno que permite menos se aplica enseguida, salvo donde hayas elegido un modo propio.",
    "权限更大的模式只对新对话生效；权限更小的模式立即生效，你为某个对话单独选择的模式除外。",
  ],
  modeWithheld: [
    "This chat was set to “{own}” before a restart or in another window. Here it runs in “{inForce}”.",
    "Este chat se puso en «{own}» antes de un reinicio o en otra ventana. Aquí funciona en «{inForce}».",
    "此对话在重启前或另一窗口中被设为“{own}”，在这里以“{inForce}”运行。",
  ],
  useMode: ["Use “{mode}”", "Usar «{mode}»", "使用“{mode}”"],
  keepMode: ["Keep “{mode}”", "Mantener «{mode}»", "保持“{mode}”"],

  "importNote.mode": [
    "New chats start in “{value}”, as in the old extension: they act without asking.",
    "Los chats nuevos empiezan en «{value}», como en la extensión anterior: actúan sin preguntar.",
    "与旧扩展一致，新对话使用“{value}”，会不经询问直接操作。",
  ],
  "importNote.baseUrl": [
    "Requests go to {value}, as in the old extension.",
    "Las solicitudes van a {value}, como en la extensión anterior.",
    "与旧扩展一致，请求将发送到 {value}。",
  ],
  "importNote.history": [
    "The old extension kept no history. Whalepod keeps every chat that is not private.",
    "La extensión anterior no guardaba historial. Whalepod guarda todos los chats que no son privados.",
    "旧扩展不保存历史记录。Whalepod 会保存所有非私密对话。",
  ],
} as const satisfies Phrases;
