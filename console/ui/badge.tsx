import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./icon.js";

/** What a colour means. */
export type Tone = "neutral" | "info" | "success" | "warning" | "danger";

/** A state or a kind in a word. Give a state its own icon, so that colour is not the only sign of it. */
export function Badge(props: { tone?: Tone; icon?: IconName; children: ComponentChildren }) {
  return (
    <span class={`badge tone-${props.tone ?? "neutral"}`}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </span>
  );
}
