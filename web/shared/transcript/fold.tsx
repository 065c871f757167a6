import type { ComponentChildren, VNode } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { Icon, type IconName } from "../icon.tsx";
import { HostContext, RowContext } from "./context.ts";

interface FoldProps {
  icon: IconName;
  label: string;
  /** One line after the label. */
  subject?: ComponentChildren;
  status?: ComponentChildren;
  kind?: string;
  startsOpen?: boolean;
  /** The events inside. A link to one of them opens the fold. */
  holds?: (string | undefined)[];
  /** The words that a search found are inside. */
  hasHit?: boolean;
  children: ComponentChildren;
}

/** Its content is rendered only while it is open, which is what keeps a long transcript quick. */
export function Fold({
  icon,
  label,
  subject,
  status,
  kind = "",
  startsOpen,
  holds,
  hasHit,
  children,
}: FoldProps): VNode {
  const { target, opened, isStatic } = useContext(HostContext);
  const key = [useContext(RowContext).id, label, ...(holds ?? [])].join(" ");
  const isTarget = !!hasHit || !!opened?.includes(key) || (target !== undefined && !!holds?.includes(target));
  const [isOpen, setOpen] = useState(isTarget || !!startsOpen);
  useLayoutEffect(() => {
    if (isTarget) setOpen(true);
  }, [isTarget, target]);
  return (
    <details
      class={`fold ${kind}`}
      data-fold={isStatic ? undefined : key}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <Icon name={icon} />
        <span class="fold-label">{label}</span> <span class="fold-subject">{subject}</span> {status}
        <Icon name="chevron" />
      </summary>
      {(isOpen || isStatic) && <div class="fold-body">{children}</div>}
    </details>
  );
}
