import { FileText, Image as ImageIcon, TriangleAlert, X } from "lucide-react";
import { useState } from "react";
import { useTranslate } from "../i18n";
import type { Attachment } from "../protocol.generated";
import { useQuery } from "../session/useQuery";
import { IconButton } from "../ui/buttons";
import { readablePath } from "../ui/controls";
import { identify, lossCheck } from "./attachments";

function Thumbnail({ id, name }: { id: string; name: string }) {
  const { answer } = useQuery({ type: "getImage", id });
  const [large, setLarge] = useState(false);
  if (!answer) return <ImageIcon className="muted" />;
  return (
    <button className="thumbnail" aria-expanded={large} onClick={() => setLarge(!large)}>
      <img src={`data:${answer.mediaType};base64,${answer.data}`} alt={name} />
    </button>
  );
}

function labelOf({ name, startLine, endLine }: Attachment): string {
  const lines = [...new Set([startLine, endLine].filter(Boolean))].join("–");
  return readablePath(name) + (lines && `:${lines}`);
}

interface Props {
  attachments: Attachment[];
  /** The names of files that are still on their way to the runtime. */
  pending?: string[];
  remove?: (attachment: Attachment) => void;
}

export function Chips({ attachments, pending = [], remove }: Props) {
  const t = useTranslate();
  const { answer } = useQuery(lossCheck(attachments));
  const isLost = ({ id }: Attachment) => !!answer?.lost.some((lost) => lost.id === id);
  return (
    <ul className="chips buttons small" aria-label={t("attachments")}>
      {attachments.map((each) => (
        <li key={identify(each)} className="row" title={isLost(each) ? t("attachmentLost") : each.name}>
          {each.kind === "image" && each.id ? (
            <Thumbnail id={each.id} name={each.name} />
          ) : isLost(each) ? (
            <TriangleAlert className="warning" role="img" aria-hidden={false} aria-label={t("attachmentLost")} />
          ) : (
            <FileText className="muted" />
          )}
          <span className="truncate">{labelOf(each)}</span>
          {remove && (
            <IconButton icon={X} label={t("removeAttachment", { name: each.name })} onClick={() => remove(each)} />
          )}
        </li>
      ))}
      {pending.map((name, index) => (
        <li key={index} className="row muted">
          <span className="spinner" />
          <span className="truncate">{name}</span>
        </li>
      ))}
    </ul>
  );
}
