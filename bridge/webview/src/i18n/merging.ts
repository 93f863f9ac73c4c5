import type { Phrases } from "./phrases";

/** Isolated chats, and merging their work. */
export const MERGING = {
  isolate: ["Isolate this chat", "Aislar este chat", "隔离此对话"],
  isolateHint: [
    "It works in its own checkout of the repository. Your files change only when you merge.",
    "Trabaja en su propia copia del repositorio. Tus archivos solo cambian cuando fusionas.",
    "它在仓库的独立工作副本中工作，你的文件只会在合并时改变。",
  ],
  isolatedChat: ["Isolated", "Aislado", "已隔离"],
  newIsolatedChat: ["New isolated chat", "Nuevo chat aislado", "新建隔离对话"],
  isolateByDefault: ["Isolate new chats", "Aislar los chats nuevos", "隔离新对话"],
  isolateByDefaultHint: [
    "Each works in its own checkout until you merge it. Private chats, and those outside a Git repository, are not isolated.",
    "Cada uno trabaja en su propia copia hasta que lo fusionas. No se aíslan los privados ni los que están fuera de un repositorio Git.",
    "每个对话在合并前都在自己的工作副本中工作。私密对话和 Git 仓库之外的对话不会隔离。",
  ],
  checkoutSetup: [
    "Set-up command for checkouts of {path}",
    "Comando de preparación para las copias de {path}",
    "{path} 的工作副本准备命令",
  ],
  checkoutSetupHint: [
    "Such as “npm ci”. Where ignored folders cannot be lent, it runs once in each new checkout, with your rights and without asking.",
    "Por ejemplo, «npm ci». Si no se pueden prestar las carpetas ignoradas, se ejecuta una vez en cada copia nueva, con tus permisos y sin preguntar.",
    "例如“npm ci”。无法借用被忽略的文件夹时，它会以你的权限在每个新工作副本中运行一次，且不再询问。",
  ],
  checkoutsMax: ["Disk for checkouts (GB)", "Disco para copias de trabajo (GB)", "工作副本的磁盘上限（GB）"],
  checkoutsMaxHint: [
    "For all isolated chats together. Past it a new one is refused, and none is removed.",
    "Para todos los chats aislados juntos. Al superarlo se rechazan los nuevos, y no se borra ninguno.",
    "所有隔离对话共用。超出后将拒绝新建，但不会删除已有副本。",
  ],
  "state.ready_to_merge": ["Ready to merge", "Listo para fusionar", "可以合并"],
  "state.merging": ["Merging", "Fusionando", "正在合并"],

  "merge.scope": ["Not merged yet", "Sin fusionar", "尚未合并"],
  "merge.unmergedFiles": [
    "{n} file to merge|{n} files to merge",
    "{n} archivo por fusionar|{n} archivos por fusionar",
    "{n} 个文件待合并",
  ],
  "merge.nothingUnmerged": [
    "This chat has nothing to merge.",
    "Este chat no tiene nada que fusionar.",
    "此对话没有可合并的内容。",
  ],
  "merge.review": ["Review and merge", "Revisar y fusionar", "审阅并合并"],
  "merge.checkout": ["Checkout", "Copia de trabajo", "工作副本"],
  "merge.copyPath": ["Copy the checkout's path", "Copiar la ruta de la copia de trabajo", "复制工作副本的路径"],
  "merge.check": ["Check command", "Comando de verificación", "检查命令"],
  "merge.checkPlaceholder": ["Optional, such as npm test", "Opcional, como npm test", "可选，例如 npm test"],
  "merge.checkHint": [
    "It runs with your rights, on exactly what will be merged. If it fails, nothing is.",
    "Se ejecuta con tus permisos, justo sobre lo que se va a fusionar. Si falla, no se fusiona nada.",
    "以你的权限在即将合并的内容上运行。如果失败，则不合并任何内容。",
  ],
  "merge.message": ["Commit message", "Mensaje del commit", "提交说明"],
  "merge.merge": ["Merge", "Fusionar", "合并"],
  "merge.mergeHint": [
    "Change the workspace's files, and commit nothing",
    "Cambia los archivos del espacio de trabajo, sin hacer commit",
    "更改工作区的文件，但不提交",
  ],
  "merge.commit": ["Merge as a commit", "Fusionar como commit", "合并为提交"],
  "merge.commitHint": [
    "Commit this chat's work alone. Your other changes and your staging stay as they are",
    "Hace un commit solo con el trabajo de este chat. Tus otros cambios y lo que tengas preparado quedan igual",
    "只提交此对话的工作，你的其他更改和暂存内容保持不变",
  ],
  "merge.update": ["Update from the workspace", "Actualizar desde el espacio de trabajo", "从工作区更新"],
  "merge.updateHint": [
    "Bring the workspace's changes into this chat's checkout. The model resolves any conflicts",
    "Trae los cambios del espacio de trabajo a la copia de este chat. El modelo resuelve los conflictos",
    "把工作区的更改并入此对话的工作副本，冲突由模型解决",
  ],
  "merge.past": ["Merges", "Fusiones", "合并记录"],
  "merge.undo": ["Undo the merge", "Deshacer la fusión", "撤销合并"],
  "merge.next": ["Next: {title}", "Siguiente: {title}", "下一个：{title}"],
  "merge.discardTitle": [
    "Discard this chat's checkout?",
    "¿Descartar la copia de trabajo de este chat?",
    "要丢弃此对话的工作副本吗？",
  ],
  "merge.discardText": [
    "What it has not merged goes, and its merges can no longer be undone here. The workspace and the messages stay.",
    "Se elimina lo que no ha fusionado, y sus fusiones ya no se podrán deshacer aquí. El espacio de trabajo y los mensajes se conservan.",
    "尚未合并的更改将被删除，已有的合并也无法再在这里撤销。工作区和消息保持不变。",
  ],
  "merge.discarded": [
    "Discarded. The next turn starts from the workspace.",
    "Descartada. El próximo turno parte del espacio de trabajo.",
    "已丢弃。下一轮将从工作区重新开始。",
  ],

  "merge.working": ["Working…", "Trabajando…", "正在处理…"],
  "merge.output": ["Output", "Salida", "输出"],
  "merge.phase.waiting_turn": [
    "Waiting for this chat to finish its work.",
    "Esperando a que este chat termine su trabajo.",
    "正在等待此对话完成工作。",
  ],
  "merge.phase.queued": [
    "Waiting for other merges to finish their checks.",
    "Esperando a que terminen las verificaciones de otras fusiones.",
    "正在等待其他合并完成检查。",
  ],
  "merge.phase.checking": ["Running the check.", "Ejecutando la verificación.", "正在运行检查。"],
  "merge.phase.waiting_lock": [
    "Waiting for another chat that is changing files.",
    "Esperando a otro chat que está cambiando archivos.",
    "正在等待另一个正在更改文件的对话。",
  ],
  "merge.phase.landing": ["Changing the workspace.", "Cambiando el espacio de trabajo.", "正在更改工作区。"],

  "merge.notify": ["“{title}”: {result}", "«{title}»: {result}", "“{title}”：{result}"],
  "merge.merged": [
    "Merged {n} file.|Merged {n} files.",
    "Se fusionó {n} archivo.|Se fusionaron {n} archivos.",
    "已合并 {n} 个文件。",
  ],
  "merge.merged.commit": [
    "Merged {n} file as commit {commit}.|Merged {n} files as commit {commit}.",
    "Se fusionó {n} archivo en el commit {commit}.|Se fusionaron {n} archivos en el commit {commit}.",
    "已将 {n} 个文件合并为提交 {commit}。",
  ],
  "merge.merged.nothing": [
    "The workspace already has all of this.",
    "El espacio de trabajo ya tiene todo esto.",
    "工作区已包含所有这些更改。",
  ],
  "merge.leftBehind": [
    "These changed too, but ignored files never merge:",
    "Esto también cambió, pero los archivos ignorados nunca se fusionan:",
    "以下内容也有更改，但被忽略的文件不会合并：",
  ],
  "merge.needsInstall": [
    "Dependencies may have changed: install them in the workspace.",
    "Puede que hayan cambiado las dependencias: instálalas en el espacio de trabajo.",
    "依赖可能已变化，请在工作区中安装。",
  ],
  "merge.updated": [
    "Brought in {n} file from the workspace.|Brought in {n} files from the workspace.",
    "Se trajo {n} archivo del espacio de trabajo.|Se trajeron {n} archivos del espacio de trabajo.",
    "已从工作区更新 {n} 个文件。",
  ],
  "merge.updated.nothing": ["The checkout is up to date.", "La copia de trabajo está al día.", "工作副本已是最新。"],
  "merge.undone": [
    "The merge is undone. This chat still has the work.",
    "La fusión se deshizo. Este chat conserva el trabajo.",
    "已撤销合并，此对话仍保留这些工作。",
  ],
  "merge.undone.commit": [
    "Commit {commit} reverts the merge. This chat still has the work.",
    "El commit {commit} revierte la fusión. Este chat conserva el trabajo.",
    "提交 {commit} 已还原该合并，此对话仍保留这些工作。",
  ],
  "merge.needs_revert": [
    "Commit {commit} is pushed, or is not the branch's last. Only another commit can take it back.",
    "El commit {commit} ya se publicó, o no es el último de la rama. Solo otro commit puede deshacerlo.",
    "提交 {commit} 已推送或不是分支上的最新提交，只能用新的提交来还原。",
  ],
  "merge.revert": ["Revert with a commit", "Revertir con un commit", "用新提交还原"],
  "merge.check_failed": [
    "Not merged: the check did not pass.",
    "No se fusionó: la verificación no pasó.",
    "未合并：检查未通过。",
  ],
  "merge.fix": ["Have the model fix it", "Que el modelo lo arregle", "让模型修复"],
  "merge.fixPrompt": ["Make the check pass.", "Haz que pase la verificación.", "请让检查通过。"],
  "merge.commit_failed": [
    "The commit failed, so the workspace is as it was.",
    "El commit falló, así que el espacio de trabajo está como estaba.",
    "提交失败，工作区保持原样。",
  ],
  "merge.conflict.lines": [
    "Not merged: the workspace has conflicting changes.",
    "No se fusionó: el espacio de trabajo tiene cambios en conflicto.",
    "未合并：工作区中有冲突的更改。",
  ],
  "merge.conflict.in_the_way": [
    "Nothing changed: an ignored or secret file is in the way. Move it, and try again.",
    "No cambió nada: estorba un archivo ignorado o con secretos. Muévelo y vuelve a intentarlo.",
    "未做任何更改：有被忽略或含机密的文件占用了该路径。请移走后重试。",
  ],
  "merge.conflict.unsaved": [
    "Nothing changed: the editor has unsaved changes. Save them, and try again.",
    "No cambió nada: el editor tiene cambios sin guardar. Guárdalos y vuelve a intentarlo.",
    "未做任何更改：编辑器中有未保存的更改。请保存后重试。",
  ],
  "merge.conflict.markers": [
    "Nothing changed: the checkout still has conflict markers.",
    "No cambió nada: la copia de trabajo aún tiene marcas de conflicto.",
    "未做任何更改：工作副本中仍有冲突标记。",
  ],
  "merge.conflict.changed_since": [
    "Not undone: the same lines have changed since the merge.",
    "No se deshizo: las mismas líneas cambiaron después de la fusión.",
    "未撤销：合并之后相同的行又被修改过。",
  ],
  "merge.markersLeft": [
    "These files still have conflict markers:",
    "Estos archivos aún tienen marcas de conflicto:",
    "以下文件中仍有冲突标记：",
  ],
  "merge.resolve": ["Have the model resolve it", "Que el modelo lo resuelva", "让模型解决冲突"],
  "merge.resolveHint": [
    "Bring the workspace's changes into the checkout, and start a turn that resolves the conflicts",
    "Trae los cambios del espacio de trabajo a la copia e inicia un turno que resuelve los conflictos",
    "把工作区的更改并入工作副本，并开始新的一轮来解决冲突",
  ],
} as const satisfies Phrases;
