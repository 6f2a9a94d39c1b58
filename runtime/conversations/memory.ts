import { checkOptions, checkPositive } from "../core/options.js";
import type { ChatMessage } from "../loop/messages.js";
import { checkSize, MAX_CONVERSATION_BYTES, Recent } from "./recent.js";
import type { Conversation, ConversationChange, ConversationStore } from "./store.js";

/** The limits of a `MemoryConversationStore`. Past either, the conversations that were saved longest ago are dropped. */
export interface MemoryConversationOptions {
  /** Default: 10000. */
  maxConversations?: number | undefined;
  /** For all conversations together, measured as JSON. Default: 256 MiB. */
  maxBytes?: number | undefined;
}

interface Entry {
  version: number;
  messages: ChatMessage[];
  /** As JSON, so that it behaves as it would in any other store. */
  state: string;
  bytes: number;
}

/** Conversations in this process's memory. One that has a run under way is never dropped. */
export class MemoryConversationStore implements ConversationStore {
  readonly #entries: Recent<Entry>;
  readonly #maxBytes: number;
  readonly #running = new Set<string>();

  constructor(options: MemoryConversationOptions = {}) {
    checkOptions(options, ["maxConversations", "maxBytes"], "MemoryConversationStore");
    const { maxConversations = 10_000, maxBytes = MAX_CONVERSATION_BYTES } = options;
    checkPositive({ maxConversations, maxBytes });
    this.#entries = new Recent(maxConversations, maxBytes);
    this.#maxBytes = maxBytes;
  }

  async load(id: string): Promise<Conversation | undefined> {
    const entry = this.#entries.get(id);
    return entry && { version: entry.version, messages: [...entry.messages], state: JSON.parse(entry.state) };
  }

  async save(id: string, change: ConversationChange): Promise<boolean> {
    const { version = 0, messages = [], bytes: before = 0, state: old = "" } = this.#entries.get(id) ?? {};
    if (version !== change.version) return false;
    const state = JSON.stringify(change.state ?? null);
    const bytes = before - old.length + state.length + JSON.stringify(change.append).length;
    checkSize(bytes, this.#maxBytes);
    for (const message of change.append) messages.push(message);
    this.#entries.set(id, { version: version + 1, messages, state, bytes }, this.#running);
    return true;
  }

  async lock(id: string): Promise<() => void> {
    this.#running.add(id);
    return () => void this.#running.delete(id);
  }

  /** Forgets a conversation. */
  async delete(id: string): Promise<void> {
    this.#entries.delete(id);
  }
}
