import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

/** Without an icon, it shows that something is under way. */
type Props = ComponentProps<"div"> & { icon?: LucideIcon; tone?: "success" | "warning" | "danger" };

export function Callout({ icon: Icon, tone, children, ...rest }: Props) {
  return (
    <div className="callout small" data-tone={tone} {...rest}>
      {Icon ? <Icon /> : <span className="spinner" />}
      <div className="stack grow">{children}</div>
    </div>
  );
}
