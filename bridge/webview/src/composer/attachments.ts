import { translate } from "../i18n";
import type { Attachment } from "../protocol.generated";
import { request } from "../session/requests";
import { attempt, complain } from "../state/feedback";
import { setState, updateDraft, type Tab } from "../state/store";

/** The runtime has tighter limits for each kind. This one spares the page from encoding what no kind allows. */
const LARGEST_FILE_MB = 32;

export const identify = (each: Attachment) => [each.id, each.name, each.startLine, each.endLine, each.text].join(":");

/** The question of which of these the runtime has lost, unless none can be. */
export function lossCheck(attachments: Attachment[]) {
  const snapshots = attachments.filter(({ kind }) => kind === "snapshot");
  return snapshots.length > 0 ? ({ type: "checkAttachments", attachments: snapshots } as const) : undefined;
}

export function attach(tabKey: string, attachment: Attachment) {
  updateDraft(tabKey, ({ attachments }) => ({
    attachments: [...attachments.filter((each) => identify(each) !== identify(attachment)), attachment],
  }));
}

export async function upload(tab: Tab, name: string, base64: Promise<string>) {
  const entry = { tabKey: tab.key, name };
  setState(({ uploads }) => ({ uploads: [...uploads, entry] }));
  try {
    const { attachment } = await request({ type: "attachFile", name, data: await base64, private: tab.private });
    attach(tab.key, attachment);
  } finally {
    setState(({ uploads }) => ({ uploads: uploads.filter((each) => each !== entry) }));
  }
}

export function uploadFiles(tab: Tab, files: Iterable<File>) {
  for (const file of files) {
    if (file.size > LARGEST_FILE_MB * 2 ** 20)
      complain(translate("fileTooLarge", { name: file.name, mb: LARGEST_FILE_MB }));
    else attempt(upload(tab, file.name, toBase64(file)));
  }
}

function toBase64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(translate("fileUnreadable", { name: file.name })));
    reader.readAsDataURL(file);
  });
}
