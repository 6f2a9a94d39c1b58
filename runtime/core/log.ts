import { LruMap } from "./lru-map.js";
import { Secrets } from "./secrets.js";
import { messageOf, oneLine } from "./text.js";

/** Takes each line that the package has for the operator. */
export type LogSink = (message: string) => void;

const QUIET_MS = 60_000;
const MAX_TOPICS = 1000;

const toConsole: LogSink = (message) => console.warn(`toolnexus-gen: ${message}`);

/** The one way out for warnings, and for faults that no caller is told of. A toolkit's `onWarning` is its sink. */
export class Log {
  readonly #sink: LogSink;
  readonly #secrets: Secrets;
  readonly #recentTopics = new LruMap<string, true>({ maxCount: MAX_TOPICS, maxAge: QUIET_MS });

  constructor(sink = toConsole, secrets = new Secrets()) {
    this.#sink = sink;
    this.#secrets = secrets;
  }

  /** Writes a line while the user's own call waits, so that a sink may stop that call by throwing. */
  warn(message: string): void {
    this.#sink(this.#secrets.redactMessage(message));
  }

  /** Writes a line from work in the background, which a sink that fails must not harm. */
  report(message: string): void {
    const write = async () => this.#sink(this.#secrets.redactMessage(message));
    write().catch(() => {});
  }

  /** Reports a fault that may go on for long, at most once a minute for each `topic`, with the task that met it. */
  fault(topic: string, cause: unknown, taskId?: string): void {
    if (this.#recentTopics.has(topic)) return;
    this.#recentTopics.set(topic, true);
    this.report(`${topic}${taskId === undefined ? "" : ` (task ${taskId})`}: ${oneLine(messageOf(cause))}`);
  }
}
