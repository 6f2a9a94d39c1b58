// A server's metrics, in Prometheus's terms.

import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Measurement } from "../../core/meter.js";
import type { TaskService } from "../../tasks/service.js";
import type { TaskCounts } from "../../tasks/stores/search.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { waitAtMost } from "../http/exchange.js";

const STORE_MS = 2000;
const LONGEST_VALUE = 200;
const CALL_SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600];
const WAIT_SECONDS = [0.005, 0.025, 0.1, 1, 10, 60, 600, 3600, 21_600, 86_400];

const TOKEN_TYPES = {
  input: "inputTokens",
  output: "outputTokens",
  cache_read: "cacheReadTokens",
  cache_write: "cacheWriteTokens",
  reasoning: "reasoningTokens",
} as const;

/** Each value of a label makes a time series, so of those that peers and providers choose, the `most` first are kept. */
function boundedLabel(most: number): (value: string) => string {
  const seen = new Set<string>();
  return (whole) => {
    const value = whole.slice(0, LONGEST_VALUE);
    if (seen.size < most) seen.add(value);
    return seen.has(value) ? value : "other";
  };
}

/** Counts measurements as they come, and reads the store and the peers when it is scraped. */
export class MetricsRegistry {
  readonly #registry = new Registry();
  readonly #toolkit: ToolSet;
  readonly #tasks: TaskService | undefined;
  readonly #skills: Set<string>;
  readonly #tool = boundedLabel(1000);
  readonly #model = boundedLabel(100);

  readonly #stored = this.#gauge("tasks", "Tasks in the store, by state.", "state");
  readonly #queued = this.#gauge("tasks_queued", "Tasks that wait for their turn.");
  readonly #running = this.#gauge("tasks_running", "Tasks that are running.");
  readonly #waiting = this.#gauge("tasks_waiting", "Tasks that wait for an approval or an answer.");
  readonly #storeUp = this.#gauge("store_up", "Whether the task store answered this scrape.");
  readonly #ended = this.#counter("tasks_ended_total", "Tasks that this process has ended.", "skill", "state");
  readonly #waits = this.#histogram("task_wait", "How long tasks waited, by what for.", WAIT_SECONDS, "on");
  readonly #work = this.#histogram("task_run", "How long tasks ran, up to an end or a pause.", CALL_SECONDS, "skill");
  readonly #refusals = this.#counter("requests_refused_total", "Requests that got an error.", "reason");
  readonly #toolCalls = this.#counter("tool_calls_total", "Calls of tools.", "tool", "source", "peer", "outcome");
  readonly #toolTimes = this.#histogram("tool_call", "How long tools took.", CALL_SECONDS, "tool");
  readonly #modelCalls = this.#counter("model_calls_total", "Calls of models.", "model", "outcome");
  readonly #modelTimes = this.#histogram(
    "model_call",
    "How long models took, retries included.",
    CALL_SECONDS,
    "model",
  );
  readonly #retries = this.#counter("model_retries_total", "Model requests that were sent again.", "model");
  readonly #tokens = this.#counter("model_tokens_total", "Tokens, as providers reported them.", "model", "type");
  readonly #peerUp = this.#gauge("peer_up", "Whether a peer answered when it was last tried.", "peer", "protocol");
  readonly #peerTools = this.#gauge("peer_tools", "The tools that a peer gives.", "peer", "protocol");

  constructor(toolkit: ToolSet, tasks: TaskService | undefined) {
    this.#tasks = tasks;
    this.#toolkit = toolkit;
    this.#skills = new Set(toolkit.skills().map(({ name }) => name));
  }

  record(measured: Measurement): void {
    if (measured.type === "wait") this.#waits.observe({ on: measured.on }, measured.ms / 1000);
    else if (measured.type === "work") this.#work.observe({ skill: this.#skill(measured.skill) }, measured.ms / 1000);
    else if (measured.type === "end") this.#ended.inc({ skill: this.#skill(measured.skill), state: measured.state });
    else if (measured.type === "refusal") this.#refusals.inc({ reason: measured.reason.toLowerCase() });
    else if (measured.type === "retry") this.#retries.inc({ model: this.#model(measured.model) });
    else if (measured.type === "tool") {
      const { source, peer = "", outcome, ms } = measured;
      const tool = this.#tool(measured.tool);
      this.#toolCalls.inc({ tool, source, peer, outcome });
      this.#toolTimes.observe({ tool }, ms / 1000);
    } else {
      const model = this.#model(measured.model);
      this.#modelCalls.inc({ model, outcome: measured.error === undefined ? "ok" : "error" });
      this.#modelTimes.observe({ model }, measured.ms / 1000);
      for (const [type, key] of Object.entries(TOKEN_TYPES)) this.#tokens.inc({ model, type }, measured.usage[key]);
    }
  }

  /** The page that Prometheus reads. */
  async scrape(): Promise<{ text: string; contentType: string }> {
    if (this.#tasks) this.#readStore(await waitAtMost(STORE_MS, this.#tasks.counts()));
    this.#readPeers();
    return { text: await this.#registry.metrics(), contentType: this.#registry.contentType };
  }

  /** An agent with a handler takes any name that a caller makes up. */
  #skill(name = ""): string {
    return this.#skills.has(name) ? name : "";
  }

  /** What the store did not tell is left out, since a zero would be wrong. */
  #readStore(counts: TaskCounts | undefined): void {
    this.#storeUp.set(counts ? 1 : 0);
    this.#stored.reset();
    for (const gauge of [this.#queued, this.#running, this.#waiting]) gauge.remove({});
    if (!counts) return;
    for (const [state, count] of Object.entries(counts.states)) this.#stored.set({ state }, count);
    this.#queued.set(counts.queued);
    this.#running.set(counts.running);
    this.#waiting.set(counts.waiting);
  }

  #readPeers(): void {
    this.#peerUp.reset();
    this.#peerTools.reset();
    for (const { name: peer, protocol, state, tools } of this.#toolkit.status()) {
      if (state === "disabled") continue;
      this.#peerUp.set({ peer, protocol }, state === "connected" ? 1 : 0);
      this.#peerTools.set({ peer, protocol }, tools.length);
    }
  }

  #gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    const gauge = new Gauge({ name: `toolnexus_${name}`, help, labelNames, registers: [this.#registry] });
    // It has no value until it is set, rather than zero.
    gauge.remove({});
    return gauge;
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `toolnexus_${name}`, help, labelNames, registers: [this.#registry] });
  }

  #histogram(name: string, help: string, buckets: number[], ...labelNames: string[]): Histogram {
    return new Histogram({ name: `toolnexus_${name}_seconds`, help, labelNames, buckets, registers: [this.#registry] });
  }
}
