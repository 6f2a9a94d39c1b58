// A script under way: it hands the script's calls to their tools, records what comes of them, and feeds that back.

import { parseJson } from "../../core/json.js";
import type { Pause } from "../../core/pause.js";
import type { Scope } from "../../core/scope.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { afterStart, CUT_OFF, isRepeatable } from "../checks.js";
import { endOf } from "./ends.js";
import { type CodeLimits, DIVERGED, pastLimit, type ScriptFailure } from "./limits.js";
import type { ScriptCallOptions } from "./options.js";
import { type ScriptRecord, sizeOf } from "./record.js";
import type { ScriptCall, ScriptStep } from "./sandbox/messages.js";
import type { Sandbox } from "./sandbox/sandbox.js";

/** What a script runs with. */
export interface ScriptSetup {
  sandbox: Sandbox;
  record: ScriptRecord;
  limits: CodeLimits;
  scope: Scope;
  /** Whether its state is saved as it goes. */
  isDurable: boolean;
  /** The paused call that has just been answered. */
  answered: number | undefined;
  find(path: string): Tool | undefined;
  /** Makes a call. Where it throws, the call stays open, and the script stops with that error. */
  execute(
    call: ScriptCall,
    args: unknown,
    options: Pick<ScriptCallOptions, "resume" | "checkpoint" | "onHeld">,
  ): Promise<ToolResult>;
}

/** One entry into a script: from its start, through what its record has, to its end or its next pause. */
export class ScriptRun {
  readonly #setup: ScriptSetup;
  /** The calls that wait their turn. */
  readonly #queue: ScriptCall[] = [];
  /** How many calls the script has made. */
  #made = 0;
  #running = 0;
  #failure: ScriptFailure | undefined;
  #thrown: { error: unknown } | undefined;
  #wake = () => {};

  constructor(setup: ScriptSetup) {
    this.#setup = setup;
  }

  /** Gives how the script ended, or neither where it waits for an answer. No call is running by then. */
  async run(): Promise<Pick<ScriptStep, "done" | "failure">> {
    const { sandbox, record, scope } = this.#setup;
    let done: ScriptStep["done"];
    try {
      do {
        const step = await sandbox.advance(record.ends, scope);
        this.#failure ??= step.failure ?? this.#enqueue(step.calls);
        done = step.done;
        this.#startCalls();
        while (this.#running > 0 && (this.#isStopped || sandbox.delivered === record.ends.length)) {
          await scope.race(this.#nextEnd());
        }
      } while (!done && !this.#isStopped && sandbox.delivered < record.ends.length);
      scope.check();
      if (this.#thrown) throw this.#thrown.error;
      return { done, failure: this.#failure };
    } catch (error) {
      this.#thrown ??= { error };
      throw error;
    } finally {
      sandbox.close();
    }
  }

  #nextEnd(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  get #isStopped(): boolean {
    return Boolean(this.#failure ?? this.#thrown ?? this.#setup.scope.reason);
  }

  /** Holds calls to the record, and queues those that have yet to run. */
  #enqueue(calls: ScriptCall[]): ScriptFailure | undefined {
    const { record } = this.#setup;
    const isFirstStep = this.#made === 0;
    const ended = new Set(isFirstStep ? record.ends.map(({ call }) => call) : []);
    for (const made of calls) {
      const known = record.starts.get(made.call);
      if (known && (known.path !== made.path || known.args !== made.args)) return DIVERGED;
      if (made.call < this.#made) continue;
      this.#made++;
      if (!ended.has(made.call) && !record.open[made.call]?.pause) this.#queue.push(made);
    }
    return record.starts.has(this.#made) ? DIVERGED : undefined;
  }

  #startCalls(): void {
    while (!this.#isStopped && this.#running < this.#setup.limits.concurrency) {
      const call = this.#queue.shift();
      if (!call) return;
      this.#running++;
      this.#runCall(call)
        .catch((error) => {
          this.#thrown ??= { error };
        })
        .then(() => {
          this.#running--;
          this.#startCalls();
          this.#wake();
        });
    }
  }

  async #runCall(made: ScriptCall): Promise<void> {
    const { record, limits, scope } = this.#setup;
    const result = await this.#resultOf(made);
    // A call that was stopped with the script has not ended. Whoever goes on must find it as after a crash.
    if (scope.reason) return;
    if (result.pause) record.open[made.call] = { pause: result.pause };
    else {
      let end = endOf(made.call, result);
      if (record.size + sizeOf(end) > limits.maxRecord) {
        this.#failure ??= pastLimit("maxRecord", limits);
        const { code, message } = pastLimit("maxRecord", limits);
        const withheld = endOf(made.call, { output: message, isError: true, metadata: { code } });
        end = { ...withheld, outcome: end.outcome ?? "done" };
      }
      record.add(end);
    }
    await record.save();
  }

  async #resultOf(made: ScriptCall): Promise<ToolResult> {
    const { record, scope, isDurable, answered, find, execute } = this.#setup;
    const { call, path } = made;
    const { resume, checkpointed } = record.open[call] ?? {};
    const wasCutOff = record.starts.has(call) && call !== answered;
    if (wasCutOff && !checkpointed && !isRepeatable(find(path))) {
      return { output: CUT_OFF, isError: true, metadata: { code: "aborted", outcome: "unknown" } };
    }
    const args = parseJson(made.args);
    if (!record.starts.has(call)) record.add({ type: "start", ...made });
    await record.save();
    scope.check();
    // A tool may keep this function past its end.
    let isRunning = true;
    const checkpoint = (state: unknown) => {
      if (!isRunning) return undefined;
      record.open[call] = { resume: { state }, checkpointed: true };
      const saved = record.save();
      saved?.catch((error) => scope.abort(error));
      return saved;
    };
    const onHeld = (pause: Pause | undefined) => {
      record.open[call] = { ...record.open[call], pause };
    };
    try {
      const result = await execute(made, args, { resume, checkpoint: isDurable ? checkpoint : undefined, onHeld });
      return wasCutOff ? afterStart(result) : result;
    } finally {
      isRunning = false;
    }
  }
}
