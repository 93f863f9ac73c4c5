import type { Language } from ".";
import type { Cause } from "../protocol.generated";

/** English is the runtime's own text, unless that speaks of what the page's user cannot see, such as a setting's key. */
type Wordings = Record<string, readonly [spanish: string, chinese: string, english?: string]>;

/** By the code of an error's cause. `{name}` is one of the cause's values. */
const CAUSES: Wordings = {
  // Settings
  amount: [
    "Escribe un número mayor que 0, o déjalo vacío.",
    "请输入大于 0 的数字，或留空。",
    "Enter a number above 0, or leave it empty.",
  ],
  count: [
    "Escribe un número entero mayor que 0, o déjalo vacío.",
    "请输入大于 0 的整数，或留空。",
    "Enter a whole number above 0, or leave it empty.",
  ],
  count_up_to: [
    "Escribe un número entero de 1 a {most}.",
    "请输入 1 到 {most} 之间的整数。",
    "Enter a whole number from 1 to {most}.",
  ],
  url_malformed: [
    "La dirección de la API debe ser una dirección web, como https://api.deepseek.com.",
    "接口地址必须是网址，例如 https://api.deepseek.com。",
  ],
  url_password: [
    "La dirección de la API no puede llevar usuario ni contraseña. Usa una clave de API.",
    "接口地址不能包含用户名或密码。请改用 API 密钥。",
  ],
  url_query: ["La dirección de la API no puede llevar «?» ni «#».", "接口地址不能包含“?”或“#”。"],
  url_insecure: [
    "La dirección de la API debe usar https://, porque {host} no es este equipo.",
    "{host} 不是本机，接口地址必须使用 https://。",
  ],
  searxng_url: [
    "Escribe una dirección https://, o http:// en este equipo, sin usuario, contraseña ni «?».",
    "请输入 https:// 地址（本机可用 http://），且不含用户名、密码或“?”。",
    "Enter an https:// address, or http:// on this machine, with no user name, password or “?”.",
  ],
  file_invalid: [
    "Hay un error en {path}, que se deja como está. Corrígelo: {detail}",
    "{path} 中有错误，文件未作改动。请修正：{detail}",
  ],
  endpoint_in_doubt: [
    "No se envió nada: baseUrl parece mal escrito en settings.json. Corrígelo o quítalo.",
    "未发送任何内容：settings.json 中的 baseUrl 似乎拼写有误。请更正或删除。",
  ],
  no_rule: ["Esa regla ya no existe.", "该规则已不存在。", "That rule is already gone."],

  // Keys and the model's server
  not_a_key: [
    "La clave de API tiene un espacio o un carácter extraño. Cópiala de nuevo.",
    "API 密钥中含有空格或多余字符。请重新复制。",
  ],
  key_missing: [
    "No hay clave de API para {server}. Introdúcela en Ajustes.",
    "没有用于 {server} 的 API 密钥。请在设置中输入。",
    "There is no API key for {server}. Enter it in Settings.",
  ],
  key_refused: [
    "{server} rechazó la clave de API. Comprueba que esté completa y no revocada.",
    "{server} 拒绝了 API 密钥。请检查密钥是否完整、是否已被吊销。",
  ],
  balance_out: ["Se agotó tu saldo en {server}. Recárgalo y continúa.", "你在 {server} 的余额已用完。请充值后继续。"],
  limiting: [
    "{server} está limitando tus solicitudes. Espera un momento, o usa menos chats a la vez.",
    "{server} 正在限制你的请求。请稍候，或减少同时运行的对话。",
  ],
  too_long: [
    "El chat es demasiado largo para el modelo. Compáctalo o empieza otro.",
    "对话超出了模型的长度限制。请压缩上下文或新建对话。",
  ],
  image_lapsed: [
    "{server} perdió una imagen subida. Envía el mensaje de nuevo.",
    "{server} 丢失了已上传的图片。请重新发送。",
  ],
  loading: ["{server} aún está cargando el modelo. Prueba en un momento.", "{server} 仍在加载模型。请稍后再试。"],
  filtered: [
    "El servidor rechazó el último mensaje o resultado. Ya no se envía al modelo, así que puedes seguir.",
    "服务器拒绝了上一条消息或工具结果。该内容不会再发给模型，你可以继续。",
  ],
  server_down: [
    "{server} está ocupado o caído (HTTP {status}). Prueba en un momento.",
    "{server} 繁忙或已停机（HTTP {status}）。请稍后再试。",
  ],
  request_refused: [
    "{server} rechazó la solicitud (HTTP {status}). Revisa el modelo, la dirección de la API y los permisos de la clave.",
    "{server} 拒绝了请求（HTTP {status}）。请检查模型名称、接口地址和密钥权限。",
  ],
  broken_reply: [
    "La respuesta se cortó o llegó dañada. Prueba en un momento. ({detail})",
    "回复中断或已损坏。请稍后再试。（{detail}）",
  ],
  proxy_failed: [
    "Falló el proxy ({detail}). Revisa HTTPS_PROXY y NO_PROXY.",
    "代理出错（{detail}）。请检查 HTTPS_PROXY 和 NO_PROXY。",
  ],
  certificate: [
    "El certificado de {server} no es de confianza ({detail}). Si tu red tiene su propia autoridad, añádela al sistema o indícala en SSL_CERT_FILE.",
    "{server} 的证书不受信任（{detail}）。如果你的网络有自己的证书机构，请将其加入系统，或在 SSL_CERT_FILE 中指定。",
  ],
  not_listening: [
    "Nada responde en {server}. Inicia el servidor o cambia la dirección de la API.",
    "{server} 上没有服务在运行。请启动服务器或修改接口地址。",
  ],
  cannot_connect: [
    "No se puede conectar con {server} ({detail}). Revisa la red y la dirección de la API.",
    "无法连接到 {server}（{detail}）。请检查网络和接口地址。",
  ],
  redirected: [
    "{server} redirige a {to}, que no recibió tu clave ni tu mensaje. Si confías en esa dirección, úsala como dirección de la API.",
    "{server} 重定向到了 {to}，你的密钥和消息未发往该地址。如果信任它，请将其设为接口地址。",
  ],
  not_a_model: [
    "{server} no responde como un modelo. Revisa la dirección de la API.",
    "{server} 的响应不像模型服务。请检查接口地址。",
  ],

  // Turns
  spent: ["El turno se detuvo tras gastar {dollars} US$.", "本轮在花费 {dollars} 美元后停止。"],
  cost_unknown: [
    "No se puede respetar el límite de gasto sin saber cuánto cuesta {model}. Indica sus prices en models, en settings.json (ceros si es gratis), o quita el límite.",
    "不知道 {model} 的费用，无法执行花费上限。请在 settings.json 的 models 中填写它的 prices（免费则填 0），或取消上限。",
  ],
  prompt_cut: [
    "Ollama solo leyó {read} tokens de más de {sent}, así que su respuesta no es fiable. Aumenta OLLAMA_CONTEXT_LENGTH o num_ctx, y pon el mismo número en el contextWindow del modelo.",
    "提示词超过 {sent} 个词元，Ollama 只读取了 {read} 个，回答不可靠。请调高 OLLAMA_CONTEXT_LENGTH 或 num_ctx，并把模型的 contextWindow 设为相同的值。",
  ],
  out_of_time: ["El turno agotó sus {seconds} segundos.", "本轮已用完 {seconds} 秒的时限。"],
  fruitless: [
    "Durante varias rondas, cada llamada fue rechazada o dio el mismo resultado.",
    "连续多次调用都被拒绝，或得到相同的结果。",
  ],
  stopped_early: [
    "El modelo paró dos veces sin terminar. Continúa para intentarlo de nuevo.",
    "模型两次未完成任务就停止了。可点击继续再试。",
  ],
  cut_off: ["Aumenta la reserva de salida en Ajustes, o baja el esfuerzo.", "请在设置中增大输出预留，或降低思考强度。"],
  no_answer: [
    "El modelo no respondió, dos veces. Prueba de nuevo o cambia el mensaje.",
    "模型两次都没有回答。请重试或换个说法。",
  ],
  calls_as_text: ["El modelo escribió sus llamadas como texto. Prueba de nuevo.", "模型把工具调用写成了文本。请重试。"],
  no_summary: [
    "No se pudo resumir el contexto, y no se perdió nada. Prueba de nuevo o elige otro modelo.",
    "未能生成上下文摘要，内容没有丢失。请重试或换一个模型。",
  ],
  prompt_overflow: [
    "Este mensaje no cabe en la ventana del modelo. Acórtalo o adjunta menos.",
    "这条消息超出了模型的窗口。请缩短或减少附件。",
  ],

  // Prompts and chats
  queue_full: ["Este chat ya tiene {most} mensajes en cola.", "此对话已有 {most} 条消息在排队。"],
  not_queued: ["Ese mensaje ya no está en cola.", "该消息已不在队列中。"],
  empty_prompt: ["El mensaje está vacío.", "消息为空。"],
  long_prompt: [
    "Un mensaje puede tener {most} caracteres. Pon el texto en un archivo.",
    "一条消息最多 {most} 个字符。请把文本放进文件。",
  ],
  many_attachments: ["Un mensaje puede tener {most} adjuntos.", "一条消息最多可带 {most} 个附件。"],
  no_turn: ["Ese turno ya no está en este chat.", "此对话中已没有这一轮。"],
  stop_first: ["Detén primero el turno en marcha.", "请先停止正在运行的一轮。"],
  already_waiting: ["Eso ya está en cola.", "该操作已在排队。"],
  unseen_turn: [
    "Esto descartaría un turno hecho en otra ventana. Revísalo primero.",
    "这会丢弃在其他窗口中进行的一轮。请先查看。",
  ],
  not_continuable: ["Solo se puede continuar el último turno, si no terminó.", "只能继续最后一轮，且该轮尚未完成。"],
  not_running: ["Ese turno ya terminó.", "这一轮已经结束。", "That turn has already ended."],
  answered: ["Eso ya se respondió.", "该问题已经答复过了。"],
  title_length: ["Un título tiene de 1 a {most} caracteres.", "标题长度须为 1 到 {most} 个字符。"],
  no_chat: [
    "Ese chat ya no existe. Puede estar en la papelera.",
    "该对话已不存在，可能在回收站中。",
    "That chat is gone. It may be in the trash.",
  ],
  not_in_trash: ["Ese chat ya no está en la papelera.", "该对话已不在回收站中。", "That chat has left the trash."],
  no_trash: ["Este almacén no puede mostrar ni vaciar su papelera.", "当前存储不支持查看或清空回收站。"],
  id_taken: ["Otro chat tiene el mismo identificador. Elimínalo primero.", "另一个对话使用了相同的 ID。请先删除它。"],
  being_deleted: ["Ese chat se está eliminando.", "该对话正在被删除。"],
  not_deleted: [
    "No se eliminó nada, porque no se pudo guardar el chat: {detail}",
    "对话无法保存，因此未删除任何内容：{detail}",
  ],
  chat_stopped: ["El chat se detuvo mientras hacía esto. Prueba de nuevo.", "对话在处理时中止了。请重试。"],
  closing: ["Whalepod se está cerrando.", "Whalepod 正在退出。", "Whalepod is closing."],

  // Attachments
  image_damaged: ["{name} es una imagen dañada.", "图片 {name} 已损坏。"],
  image_sides: [
    "{name} supera los {most} píxeles por lado. Recórtala o redúcela.",
    "{name} 的边长超过 {most} 像素。请裁剪或缩小。",
  ],
  image_gone: ["Esta imagen ya no se conserva. Adjúntala de nuevo.", "此图片已不再保留。请重新添加。"],
  image_not_private: [
    "Esa imagen se guardó al adjuntarla. Adjúntala de nuevo en este chat privado.",
    "该图片在添加时已被保存。请在此私密对话中重新添加。",
  ],
  file_kind: [
    "No se puede adjuntar {name}. Se admiten archivos de texto e imágenes PNG, JPEG, GIF o WebP.",
    "无法添加 {name}。只能添加文本文件，以及 PNG、JPEG、GIF 或 WebP 图片。",
  ],
  file_size: ["{name} es demasiado grande: el máximo es {most} MiB.", "{name} 太大，最大为 {most} MiB。"],
  file_outside: [
    "{name} no está en el espacio de trabajo de este chat. Quítalo y adjúntalo de nuevo para enviar una copia.",
    "{name} 不在此对话的工作区中。请移除后重新添加，以发送副本。",
  ],
  file_unreadable: ["No se puede adjuntar {name} ({detail}).", "无法添加 {name}（{detail}）。"],

  // Notices. Each follows its notice's own phrase.
  review_slow: ["El modelo no había respondido tras {seconds} segundos.", "模型在 {seconds} 秒后仍未回答。"],
  review_only_thought: [
    "El modelo gastó todos sus tokens en pensar. En su entrada de la configuración, haz que fieldsByEffort desactive el razonamiento con el esfuerzo none.",
    "模型把所有 token 都用于思考。请在设置中该模型的条目里，用 fieldsByEffort 在强度为 none 时关闭思考。",
  ],
  review_unreadable: ["No se pudo leer el veredicto del modelo.", "无法读取模型的结论。"],
  review_too_long: ["El comando es demasiado largo para revisarlo.", "命令太长，无法审查。"],
  setup_failed: ["falló el comando que prepara la copia de trabajo. {detail}", "检出目录的准备命令失败。{detail}"],
  hook_objects: ["Un hook objeta: {detail}", "钩子提出异议：{detail}"],
  unfit_answer: ["La respuesta no se ajusta a su esquema: {detail}", "回答不符合其 schema：{detail}"],
  mcp_untrusted: [
    "{name} no se inicia en un espacio de trabajo sin confianza.",
    "{name} 不会在不受信任的工作区中启动。",
  ],
  mcp_down: ["{name} no está disponible: {detail}", "{name} 不可用：{detail}"],
  mcp_starting: ["{name} aún se está iniciando.", "{name} 仍在启动。"],
  mcp_too_many: [
    "{name} tiene más herramientas de las que caben, y se omiten {count}.",
    "{name} 的工具超出大小限制，已略去 {count} 个。",
  ],
  mcp_no_tool: [
    "{name} no tiene la herramienta {tool}, que su entrada activa o desactiva.",
    "{name} 没有工具 {tool}，但其条目对它做了启用或停用设置。",
  ],
  no_bubblewrap: [
    "bubblewrap no está instalado. Instálalo, por ejemplo con «sudo apt install bubblewrap».",
    "未安装 bubblewrap。请安装，例如运行“sudo apt install bubblewrap”。",
  ],
  no_sandbox_here: [
    "Este sistema no tiene ninguno. En Windows, ejecuta Whalepod en WSL 2.",
    "此系统没有沙箱。在 Windows 上，请在 WSL 2 中运行 Whalepod。",
  ],
  sandbox_untried: [
    "El de macOS es experimental y está desactivado. Pruébalo con «whalepod config sandbox on».",
    "macOS 的沙箱仍属实验性，默认关闭。可运行“whalepod config sandbox on”试用。",
  ],

  // The disk and the workspace
  undo_stopped: ["Se detuvo, y ningún archivo ha cambiado.", "已停止，没有文件被更改。"],
  disk: ["No se pudo leer o escribir en el disco: {detail}", "无法读写磁盘：{detail}"],
  damaged: ["{path} está dañado, o es de una versión más reciente.", "{path} 已损坏，或来自更新的版本。"],
  in_use: ["Otro Whalepod está usando esto. Prueba cuando termine.", "另一个 Whalepod 正在使用它。请等其结束后再试。"],
  many_folders: ["Un espacio de trabajo puede tener {most} carpetas.", "一个工作区最多有 {most} 个文件夹。"],
  folder_missing: ["{path} no existe o no es una carpeta.", "{path} 不存在或不是文件夹。"],
  folder_gone: [
    "La carpeta {path} de este chat ya no está. Si se movió, abre Whalepod en su nuevo lugar y traslada el chat allí.",
    "此对话的文件夹 {path} 已不存在。如果它被移动了，请在新位置打开 Whalepod，并把对话移过去。",
  ],
  cannot_lock: ["No se puede bloquear el espacio de trabajo ({detail}).", "无法锁定工作区（{detail}）。"],
  undo_untrusted: ["Para deshacer, confía primero en este espacio de trabajo.", "请先信任此工作区，然后才能撤销。"],

  // Isolated chats
  isolation_no_folder: [
    "Un chat aislado necesita una carpeta abierta que esté en un repositorio Git.",
    "隔离对话需要打开一个位于 Git 仓库中的文件夹。",
  ],
  isolation_no_git: [
    "Un chat aislado necesita Git, que no está instalado.",
    "隔离对话需要 Git，但尚未安装。",
    "An isolated chat needs Git, which is not installed.",
  ],
  isolation_no_repository: [
    "Un chat aislado necesita un repositorio Git, y {folder} no está en ninguno. Ejecuta allí «git init».",
    "隔离对话需要 Git 仓库，而 {folder} 不在任何仓库中。请在那里运行“git init”。",
    "An isolated chat needs a Git repository, and {folder} is in none. Run “git init” there.",
  ],
  isolation_two_repositories: [
    "Un chat aislado necesita que todas sus carpetas estén en un mismo repositorio Git.",
    "隔离对话要求所有文件夹位于同一个 Git 仓库中。",
  ],
  merge_stopped: ["Se detuvo, y el espacio de trabajo está como estaba.", "已停止，工作区保持原样。"],
  merge_untrusted: [
    "No cambió nada: las carpetas de este chat no son de confianza, o no están abiertas en esta ventana.",
    "未做任何更改：此对话的文件夹不受信任，或未在此窗口中打开。",
  ],
  checkouts_full: [
    "No cabe otra copia de trabajo en los {most} GB que permiten los ajustes. Descarta alguna, vacía la papelera o sube el límite.",
    "设置允许的 {most} GB 已容纳不下新的工作副本。请丢弃一些副本、清空回收站或提高上限。",
    "There is no room for another checkout in the {most} GB that Settings allows. Discard some, empty the trash, or raise the limit.",
  ],
};

/** For an error with no cause that this page knows, by its kind. The runtime's text follows. */
const KINDS: Wordings = {
  invalid: ["No se puede aceptar: {text}", "无法接受：{text}"],
  not_found: ["No se encontró: {text}", "未找到：{text}"],
  busy: ["Ahora no es posible: {text}", "暂时无法执行：{text}"],
  storage: ["No se pudo leer o guardar: {text}", "无法读取或保存：{text}"],
  workspace: ["Problema con el espacio de trabajo: {text}", "工作区出现问题：{text}"],
  closed: ["Whalepod se detuvo: {text}", "Whalepod 已停止：{text}"],
};
const OTHER = ["Detalles: {text}", "详细信息：{text}"] as const;
const SAID = [" El servidor dijo: {said}", "服务器返回：{said}"] as const;

export interface Failure {
  error: string;
  code?: string;
  cause?: Cause;
}

export function explain({ error: text, code = "", cause }: Failure, language: Language): string {
  const values: Record<string, string> = { ...cause?.values, text };
  const known = CAUSES[cause?.code ?? ""];
  const column = language === "es" ? 0 : 1;
  const phrase =
    language === "en"
      ? (known?.[2] ?? "{text}")
      : (known ?? KINDS[code] ?? OTHER)[column] + (known && values.said ? SAID[column] : "");
  return phrase.replace(/\{(\w+)\}/g, (_, name: string) => values[name] ?? "");
}
