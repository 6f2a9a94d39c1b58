import { LimitError } from "../../core/errors.js";
import { KeyedMutex } from "../../core/keyed-mutex.js";
import { MiB } from "../../core/limits.js";
import type { Scope } from "../../core/scope.js";
import type { ChatMessage } from "../messages.js";

/** A stored conversation. All of it is plain JSON. */
export interface Conversation {
  /** How many saves it has had. */
  version: number;
  /** The loop never changes the list or its messages, so a store may hand out its own. */
  messages: readonly ChatMessage[];
  /** Where its last run stands, with a format version. A store keeps it without looking inside. */
  state: unknown;
}

/** One save. Messages are only ever added, so a save costs what is new and not what is there. */
export interface ConversationChange {
  /** The version that this change builds on: 0 for a new conversation. */
  version: number;
  /** Added to the end. */
  append: readonly ChatMessage[];
  /** Replaces the stored state. */
  state: unknown;
  /** Set while a run waits for an answer: a store should not drop it before this time, in milliseconds since 1970. */
  keepUntil?: number | undefined;
  /** @internal On a served conversation's first save: the id of its caller. */
  owner?: string | undefined;
}

/** Where conversations are kept. */
export interface ConversationStore {
  load(id: string): Promise<Conversation | undefined>;
  /**
   * Applies the whole change and adds one to the version, if the stored version is `change.version`. Otherwise it
   * changes nothing and resolves to `false`. The comparison and the write must be one atomic step.
   */
  save(id: string, change: ConversationChange): Promise<boolean>;
  /**
   * Waits until no other process has a run in the conversation, and gives the function that ends this one's turn.
   * Without it, runs take turns within a process, and of two processes the later to save fails with `conflict`.
   */
  lock?(id: string, context: { signal: AbortSignal }): Promise<() => void | Promise<void>>;
  /** Deletes a conversation. A server's operator needs it in order to delete tasks. */
  delete?(id: string): Promise<void>;
  /** @internal As `delete` and then `save`, in one atomic step. */
  replace?(id: string, change: ConversationChange): Promise<void>;
  /** @internal Deletes the conversations of one caller, and gives their number. */
  deleteOwned?(owner: string): Promise<number>;
}

/** The default for a store's `maxBytes`. */
export const MAX_CONVERSATION_BYTES = 256 * MiB;

/** Throws if a conversation of `bytes` is past its store's limit. */
export function checkSize(bytes: number, maxBytes: number): void {
  if (bytes <= maxBytes) return;
  const message = `The conversation would pass its store's limit of ${maxBytes} bytes. Start a new one, or raise "maxBytes".`;
  throw new LimitError("limit", message);
}

// Not a field: a store may be the user's own object, and all clients that share it must share its mutex.
const mutexes = new WeakMap<ConversationStore, KeyedMutex>();

/** Waits until no other run is in the conversation, in this process or another. Gives the function that unlocks it. */
export async function lockConversation(
  store: ConversationStore,
  id: string,
  scope: Scope,
): Promise<() => Promise<void>> {
  const mutex = mutexes.get(store) ?? new KeyedMutex();
  mutexes.set(store, mutex);
  const leave = await mutex.enter(id, scope);
  try {
    const unlock = await store.lock?.(id, scope);
    return async () => {
      try {
        await unlock?.();
      } catch {
        // The run's outcome is stored by now, and must reach its caller.
      }
      leave();
    };
  } catch (error) {
    leave();
    throw scope.reason ?? error;
  }
}
