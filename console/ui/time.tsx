import { Store, useStore } from "../data/store.js";

const clock = new Store(Date.now());
setInterval(() => clock.set(Date.now()), 10_000);

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
] as const;

/** A length of time in its largest unit, such as `340 ms`, `1.2 s` or `3 h`. */
export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? [];
  if (size) return `${Math.round(ms / size)} ${unit}`;
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** How long ago something was, with the date and time as its tooltip. */
export function Ago({ at }: { at: string | number }) {
  useStore(clock);
  const date = new Date(at);
  const ms = Date.now() - date.getTime();
  if (Number.isNaN(ms)) return null;
  return (
    <time dateTime={date.toISOString()} title={exact.format(date)}>
      {ms < 60_000 ? "just now" : `${duration(ms)} ago`}
    </time>
  );
}

/** The time of day, with the date as its tooltip. */
export function Clock({ at }: { at: string }) {
  const date = new Date(at);
  return (
    <time dateTime={at} title={exact.format(date)}>
      {date.toLocaleTimeString()}
    </time>
  );
}
