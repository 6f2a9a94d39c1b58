import type { ToolSource } from "./tool.js";
import type { Usage } from "./usage.js";

/** Something that took time or was counted. It holds names and codes, and nothing that a caller or a model wrote. */
export type Measurement =
  | { type: "tool"; tool: string; source: ToolSource; peer: string | undefined; outcome: string; ms: number }
  | { type: "model"; model: string; ms: number; usage: Usage; error?: string }
  | { type: "retry"; model: string; error: string }
  | { type: "wait"; on: "queue" | "approval" | "answer" | "outage"; ms: number }
  | { type: "work"; skill: string | undefined; ms: number }
  | { type: "end"; skill: string | undefined; state: string }
  | { type: "refusal"; reason: string };

/** Passes measurements to the servers that publish them. A toolkit has one for its calls, and a server for its tasks. */
export class Meter {
  readonly #listeners = new Set<(measurement: Measurement) => void>();

  /** Whether anyone listens. A hot path asks before it measures. */
  get isOn(): boolean {
    return this.#listeners.size > 0;
  }

  record(measurement: Measurement): void {
    for (const listener of this.#listeners) listener(measurement);
  }

  /** Gives a function that removes `listener`. */
  listen(listener: (measurement: Measurement) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}
