// What is kept of a script, so that any process can replay it up to where it stood. All of it is plain JSON.

import { asList, asObject, stringifyJson } from "../../core/json.js";
import type { Pause, Resume } from "../../core/pause.js";
import { SaveQueue } from "../../core/save-queue.js";
import type { CallEnd, ScriptCall } from "./sandbox/messages.js";

/** A script's first entry. */
export interface BeginEntry {
  type: "begin";
  /** A hash of the script. */
  digest: string;
  seed: number[];
  at: number;
  /** The names of the tools that it mentions, by path. Paths depend on the other tools, which may change. */
  tools: Record<string, string>;
}

/** It is saved before the call is made. */
export interface StartEntry extends ScriptCall {
  type: "start";
}

/** These stand in the order in which the calls ended, which is the order in which the script learns of them. */
export interface EndEntry extends CallEnd {
  type: "end";
  /** Of a call that failed. It is `done` where only the result was too large to keep. */
  outcome?: string | undefined;
  /** The JSON of the arguments that the operator put in place of the script's. */
  editedArgs?: string | undefined;
  /** The bytes of each file, in base64. */
  bytes?: (string | null)[] | undefined;
}

/** One entry of a script's record, which is only ever appended to. */
export type RecordEntry = BeginEntry | StartEntry | EndEntry;

/** What is known of a call that has started and not ended. */
export interface StartedCall {
  pause?: Pause | undefined;
  resume?: Resume | undefined;
  /** `resume` is from the tool's own checkpoint, so going on from it repeats nothing. */
  checkpointed?: boolean | undefined;
}

/** The state of a script's pause or checkpoint. */
export interface ScriptState {
  record: RecordEntry[];
  /** By the calls' numbers. */
  open: Record<number, StartedCall>;
}

/** A copy of a stored state, or an empty one. */
export function readState(stored: unknown): ScriptState {
  const { record, open } = asObject(stored);
  return { record: [...asList(record)] as RecordEntry[], open: { ...asObject(open) } as ScriptState["open"] };
}

/** The characters of the arguments or the result in an entry. */
export function sizeOf(entry: RecordEntry): number {
  if (entry.type === "begin") return 0;
  if (entry.type === "start") return entry.args.length;
  const { text, data, bytes } = entry;
  return text.length + (typeof data === "string" ? data.length : 0) + (bytes ? stringifyJson(bytes).length : 0);
}

/** A script's state while it runs, and the saving of it. */
export class ScriptRecord {
  readonly starts = new Map<number, StartEntry>();
  readonly ends: EndEntry[] = [];
  /** The characters of its arguments and results. */
  size = 0;
  readonly #state: ScriptState;
  readonly #checkpoint: ((state: ScriptState) => void | Promise<void>) | undefined;
  readonly #saves = new SaveQueue();

  constructor(stored: ScriptState, checkpoint: ((state: ScriptState) => void | Promise<void>) | undefined) {
    this.#state = { record: [], open: stored.open };
    this.#checkpoint = checkpoint;
    for (const entry of stored.record) this.add(entry);
  }

  get open(): ScriptState["open"] {
    return this.#state.open;
  }

  /** The state as it is now. Later entries do not change it. */
  get state(): ScriptState {
    return { record: [...this.#state.record], open: { ...this.#state.open } };
  }

  add(entry: RecordEntry): void {
    this.#state.record.push(entry);
    this.size += sizeOf(entry);
    if (entry.type === "start") this.starts.set(entry.call, entry);
    if (entry.type !== "end") return;
    this.ends.push(entry);
    delete this.open[entry.call];
  }

  /** Resolves once all that was added so far is stored. */
  save(): Promise<void> | undefined {
    const checkpoint = this.#checkpoint;
    return checkpoint && this.#saves.save(async () => checkpoint(this.state));
  }
}
