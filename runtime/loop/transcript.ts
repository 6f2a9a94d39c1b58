import { ToolnexusError } from "../core/errors.js";
import { asObject } from "../core/json.js";
import type { Pause, Resume } from "../core/pause.js";
import { fromPlainJson, toPlainJson } from "../core/plain-json.js";
import { SaveQueue } from "../core/save-queue.js";
import type { Scope } from "../core/scope.js";
import { oneLine } from "../core/text.js";
import type { Usage } from "../core/usage.js";
import type { ContextState } from "./context/state.js";
import type { Conversation, ConversationStore } from "./conversations/store.js";
import { isJournalMessage, Journal } from "./journal.js";
import { type ChatMessage, sortResults } from "./messages.js";
import type { Budget, CommonRunOptions } from "./options.js";
import type { RunLimit } from "./result.js";
import { usageOf } from "./usage.js";

const FORMAT = 1;

/**
 * What is known of a call that has no result. One that is not paused counts as under way from the moment that its
 * turn is saved, so starting a call needs no save of its own.
 */
export interface CallState {
  id: string;
  /** The arguments that a hook put in place of the model's. */
  args?: unknown;
  pause?: Pause | undefined;
  /** Names this one pause, so that an old answer cannot be taken for a new question. */
  pendingId?: string | undefined;
  /** What the tool is given when the call goes on. */
  resume?: Resume | undefined;
  /** `resume` is from the tool's own checkpoint, so going on from it repeats nothing. */
  checkpointed?: boolean | undefined;
  /** It has not started, since its turn waits for a peer. */
  postponed?: boolean | undefined;
  /** The key of its journal, where it has one. */
  journal?: string | undefined;
}

/** Where a conversation's last run stands. It is saved whole each time, so it holds nothing that grows with turns. */
export interface RunState {
  format: number;
  key?: string | undefined;
  /** The place of the run's prompt among the messages. */
  start: number;
  turns: number;
  usage: Usage;
  /** How much of its `timeout` it has used. */
  ms: number;
  model?: string | undefined;
  /** How often the model was told that its answer does not fit `outputSchema`. */
  corrections: number;
  /** While a call is paused: the time, in milliseconds since 1970, after which no answer is taken. */
  expires?: number | undefined;
  end?: "done" | RunLimit | undefined;
  /** Until it ends: the options that `resume` need not repeat. Never `params`, which can hold a credential. */
  kept?:
    | Pick<
        CommonRunOptions,
        "system" | "outputSchema" | "toolMode" | "directTools" | "maxOutputTokens" | "context" | keyof Budget
      >
    | undefined;
}

/** A conversation's `state`, as its store has it. */
interface StoredState extends RunState {
  calls: CallState[];
  context?: ContextState;
}

/** A stored conversation's place. */
export interface ConversationRef {
  store: ConversationStore;
  id: string;
}

/** The error for a conversation that is not in the state which the caller took it to be in. */
export function conflict(id: string, why: string): ToolnexusError {
  return new ToolnexusError("conflict", `The conversation "${oneLine(id, 100)}" ${why}.`);
}

/** The state of a run that starts at message `start`. */
export function newState(start: number, key?: string): RunState {
  return { format: FORMAT, key, start, turns: 0, usage: usageOf(), ms: 0, corrections: 0 };
}

/** The stored messages that a run has, frozen: no journal's, and none that a later prompt has replaced. */
export function currentMessages(stored: readonly ChatMessage[]): ChatMessage[] {
  const messages: ChatMessage[] = [];
  for (const message of stored) {
    if (isJournalMessage(message)) continue;
    if (message.role === "user" && message.rewindTo !== undefined) messages.splice(message.rewindTo);
    messages.push(Object.isFrozen(message) ? message : Object.freeze(message));
  }
  return messages;
}

/** A conversation as one run holds it, and the saving of what that run adds. */
export class Transcript {
  readonly messages: ChatMessage[];
  readonly calls = new Map<string, CallState>();
  /** Unlike `state`, it lasts from one run to the next. */
  context: ContextState = {};
  state: RunState;
  /** Where it is stored. Absent while it is not. */
  ref: ConversationRef | undefined;
  /** How long a pause waits. Absent where a served task or a calling run keeps the time. */
  pauseTimeout: number | undefined;
  readonly #scope: Scope;
  readonly #journals = new Map<string, Journal>();
  readonly #saves = new SaveQueue();
  #version: number;
  #unsaved: ChatMessage[] = [];

  constructor(scope: Scope, ref?: ConversationRef, stored?: Conversation) {
    this.#scope = scope;
    this.ref = ref;
    this.#version = stored?.version ?? 0;
    this.messages = currentMessages(stored?.messages ?? []);
    this.state = newState(0);
    if (!stored) return;
    const { calls, context, ...state } = asObject(fromPlainJson(stored.state)) as unknown as StoredState;
    if (state.format !== FORMAT) {
      const why = state.format > FORMAT ? "was saved by a later version of toolnexus-gen. Upgrade it" : "is damaged";
      throw new ToolnexusError("store", `The conversation "${oneLine(ref?.id ?? "", 100)}" ${why}.`);
    }
    this.state = state;
    // Its places are those of other messages where a store has dropped some.
    if (context && state.start < this.messages.length) this.context = { ...context };
    for (const call of calls) {
      this.calls.set(call.id, call);
      if (call.journal) this.#journals.set(call.journal, new Journal(call.journal, stored.messages));
    }
    sortResults(this.messages, 0);
  }

  /** Adds a message, frozen since providers cache its encoding. It is stored by the next save. */
  add(message: ChatMessage): void {
    this.messages.push(Object.freeze(message));
    this.#unsaved.push(message);
  }

  /** Whether a message has been added since the last save. */
  get hasUnsaved(): boolean {
    return this.#unsaved.length > 0;
  }

  /**
   * Drops the messages from the first of the runs `keys` on, if any of those is here, and gives how many are left.
   * A store only adds, so it keeps them, and the next prompt's `rewindTo` drops them at each load.
   */
  rewind(keys: readonly string[]): number | undefined {
    const from = this.messages.findIndex((message) => message.role === "user" && keys.includes(message.key ?? ""));
    if (from < 0) return undefined;
    this.messages.length = from;
    // A summary may tell of what was dropped.
    this.context = {};
    return from;
  }

  /** Starts a new run at the end of the conversation. */
  begin(key: string | undefined): void {
    this.calls.clear();
    this.state = newState(this.messages.length, key);
  }

  /** Notes something about an open call. Entries are replaced, as a store may still be writing the old one. */
  note(id: string, change: Partial<CallState>): void {
    this.calls.set(id, { ...this.calls.get(id), ...change, id });
  }

  /** The journal of an open call. */
  journalOf(id: string): Journal {
    const known = this.#journals.get(this.calls.get(id)?.journal ?? "");
    if (known) return known;
    this.#dropEndedJournals();
    const key = crypto.randomUUID();
    const journal = new Journal(key);
    this.#journals.set(key, journal);
    this.note(id, { journal: key });
    return journal;
  }

  /** Resolves once all that was added so far is stored. */
  save(): Promise<void> | undefined {
    const { ref } = this;
    return ref && this.#saves.save(() => this.#write(ref));
  }

  #dropEndedJournals(): void {
    const open = new Set(Array.from(this.calls.values(), ({ journal }) => journal));
    for (const key of this.#journals.keys()) if (!open.has(key)) this.#journals.delete(key);
  }

  async #write({ store, id }: ConversationRef): Promise<void> {
    // A server that shuts down writes nothing more, so that the next one recovers the run as after a crash.
    if (this.#scope.reason?.code === "closed") throw this.#scope.reason;
    const append = this.#unsaved;
    this.#unsaved = [];
    if (this.#journals.size > 0) this.#dropEndedJournals();
    for (const journal of this.#journals.values()) append.push(...journal.takeUnsaved());
    const { end, kept } = this.state;
    const calls = [...this.calls.values()];
    const { pauseTimeout } = this;
    if (pauseTimeout === undefined || !calls.some(({ pause }) => pause)) this.state.expires = undefined;
    else this.state.expires ??= Math.min(Date.now() + pauseTimeout, Number.MAX_SAFE_INTEGER);
    const state = toPlainJson({ ...this.state, calls, context: { ...this.context }, kept: end ? undefined : kept });
    if (!(await store.save(id, { version: this.#version, append, state, keepUntil: state.expires }))) {
      throw conflict(id, "was changed by another process during this run, so this run has stopped");
    }
    this.#version++;
  }
}
