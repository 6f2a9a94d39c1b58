import type { ComponentChildren } from "preact";
import { explain, isOutage } from "../data/connection.js";
import type { Loaded } from "../data/use-load.js";
import type { Tone } from "./badge.js";
import { Button } from "./button.js";
import { Icon, type IconName } from "./icon.js";
import { Text } from "./text.js";

const ICONS = { neutral: "info", info: "info", success: "done", warning: "warning", danger: "failed" } as const;

/** A message in the flow of the page. */
export function Notice({ tone = "info", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon name={ICONS[tone]} />
      <div>{children}</div>
    </div>
  );
}

/** Why an action failed, if it did. */
export function Failure({ error }: { error: unknown }) {
  return error === undefined ? null : (
    <Notice tone="danger">
      <Text>{explain(error)}</Text>
    </Notice>
  );
}

/** Stands where there is nothing to show, and says why. */
export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Stands for content that could not be read. */
export function ErrorState({ error, onRetry }: { error: unknown; onRetry: () => void }) {
  return (
    <Empty icon="warning" title="This could not be loaded">
      <p role="alert">
        <Text>{explain(error)}</Text>
      </p>
      <Button icon="retry" onClick={onRetry}>
        Try again
      </Button>
    </Empty>
  );
}

/** Stands for content that is on its way. */
export function Loading() {
  return (
    <div class="loading card" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
      <span />
    </div>
  );
}

/** Draws what `useLoad` has read, or its loading or error state. The shell tells of an outage. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, reload } = loaded;
  if (data === undefined) return error === undefined ? <Loading /> : <ErrorState error={error} onRetry={reload} />;
  return (
    <>
      {!isOutage(error) && <Failure error={error} />}
      {children(data)}
    </>
  );
}
