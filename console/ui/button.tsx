import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./icon.js";
import { toast } from "./toast.js";

interface ButtonProps {
  variant?: "plain" | "primary" | "danger" | "quiet";
  type?: "button" | "submit";
  icon?: IconName;
  /** The name of a button that has only an icon. */
  label?: string;
  /** Shows a spinner, and ignores clicks. Unlike `disabled`, it keeps the focus. */
  busy?: boolean;
  disabled?: boolean;
  class?: string;
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button({ variant = "plain", type = "button", label, busy, children, ...props }: ButtonProps) {
  const icon = busy ? "spinner" : props.icon;
  // By the second half of a double click, another item's button may have taken this place.
  const commits = variant === "primary" || variant === "danger";
  return (
    <button
      type={type}
      class={`button ${variant} ${children ? "" : "square"} ${props.class ?? ""}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={props.disabled}
      onClick={(event) => (busy || (commits && event.detail > 1) ? event.preventDefault() : props.onClick?.())}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** Puts `text` on the clipboard. With no children it is an icon. */
export function CopyButton({ text, label, children }: { text: string; label: string; children?: ComponentChildren }) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied");
    } catch {
      toast("The browser did not allow copying. Select the text instead.", "warning");
    }
  }
  return (
    <Button variant={children ? "plain" : "quiet"} icon="copy" label={label} onClick={copy}>
      {children}
    </Button>
  );
}
