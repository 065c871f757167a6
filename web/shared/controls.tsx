import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { agentTitle } from "./format.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "neutral" | "good" | "warn" | "bad" | "accent";

export const Badge = ({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }): VNode => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const AgentName = ({ agent }: { agent: string }): VNode => (
  <span class="agent" data-agent={agent}>
    {agentTitle(agent)}
  </span>
);

export const IconButton = (props: { icon: IconName; label: string; onClick: () => void }): VNode => (
  <button
    type="button"
    class="button plain square"
    aria-label={props.label}
    title={props.label}
    onClick={props.onClick}
  >
    <Icon name={props.icon} />
  </button>
);

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <IconButton icon={isCopied ? "check" : "copy"} label={isCopied ? "Copied" : label} onClick={() => void copy()} />
  );
}

/** A line never breaks inside a flag, whose dashes would then look like a word of their own. */
export const Command = ({ text }: { text: string }): VNode => (
  <div class="command">
    <code>
      {text
        .split(/(?<= )(--[a-z-]{1,24})/)
        .map((piece, index) => (index % 2 ? <span key={index}>{piece}</span> : piece))}
    </code>
    <CopyButton text={text} label="Copy the command" />
  </div>
);

/** Text in which a command stands between backticks, as in Carryon's remedies. */
export const InlineCode = ({ text }: { text: string }): VNode => (
  <>{text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}</>
);

export const Notice = ({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    <Icon name={tone === "good" ? "check" : "alert"} />
    <div>{children}</div>
  </div>
);

export const Problem = ({
  error,
  onRetry,
}: {
  error: { message: string; remedy: string };
  onRetry?: () => void;
}): VNode => (
  <Notice tone="bad">
    <strong>{error.message}</strong> <InlineCode text={error.remedy} />{" "}
    {onRetry && (
      <button type="button" class="link" onClick={onRetry}>
        Try again
      </button>
    )}
  </Notice>
);

export const Empty = (props: { icon: IconName; title: string; children?: ComponentChildren }): VNode => (
  <div class="empty">
    <Icon name={props.icon} />
    <h2>{props.title}</h2>
    {props.children}
  </div>
);

export const Loading = ({ children }: { children: string }): VNode => (
  <p class="loading" role="status">
    {children}
  </p>
);

/** For work that a person waits for, and that cannot say how far it is. It counts the seconds once there are some. */
export function Working({ children }: { children: string }): VNode {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setSeconds((count) => count + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <p class="working caption" role="status">
      <span>
        {children} <span aria-hidden="true">{seconds > 1 && `${seconds}\u00a0s`}</span>
      </span>
    </p>
  );
}

interface CheckboxProps {
  label: string;
  hint?: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export const Checkbox = ({ label, hint, checked, onChange }: CheckboxProps): VNode => (
  <label class="check">
    <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
    <span>
      {label}
      {hint && <small>{hint}</small>}
    </span>
  </label>
);

interface DialogProps {
  title: string;
  onClose: () => void;
  /** The buttons at its foot. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. The browser keeps the focus inside, and closes it on Escape. */
export function Dialog({ title, onClose, actions, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus({ preventScroll: true }));
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <h2 id={heading}>{title}</h2>
      <div class="dialog-body">{children}</div>
      {actions && <div class="dialog-actions">{actions}</div>}
      <IconButton icon="close" label="Close" onClick={onClose} />
    </dialog>
  );
}
