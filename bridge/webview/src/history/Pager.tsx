import { ChevronLeft, ChevronRight } from "lucide-react";
import { useTranslate } from "../i18n";
import { IconButton } from "../ui/buttons";

export const PAGE = 30;

export function Pager({ offset, total, go }: { offset: number; total: number; go: (offset: number) => void }) {
  const t = useTranslate();
  if (total <= PAGE) return null;
  return (
    <div className="pager row small muted" data-repeatable>
      <IconButton icon={ChevronLeft} label={t("newer")} disabled={offset === 0} onClick={() => go(offset - PAGE)} />
      {t("pageOf", { first: offset + 1, last: Math.min(offset + PAGE, total), total })}
      <IconButton
        icon={ChevronRight}
        label={t("older")}
        disabled={offset + PAGE >= total}
        onClick={() => go(offset + PAGE)}
      />
    </div>
  );
}
