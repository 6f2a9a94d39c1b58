import { jsonForm } from "../../core/json.js";
import { heapFor, weigh } from "../../core/memory.js";
import { Shares } from "../../core/shares.js";
import {
  type Conversation,
  type ConversationChange,
  type ConversationStore,
  checkSize,
  MAX_CONVERSATION_BYTES,
} from "../../loop/conversations/store.js";
import type { ChatMessage } from "../../loop/messages.js";
import { type FairPlace, FairQueue } from "./fair-queue.js";
import { type Packed, type Packer, shortKey, unpack } from "./packer.js";
import { conversationKey, ownerOf, type StoredTask } from "./store.js";

const MAX_IDLE = 10_000;

interface Kept {
  key: string;
  owner: string;
  version: number;
  /** The messages of each save. */
  saves: Packed<readonly ChatMessage[]>[];
  state: Packed<[unknown]>;
  bytes: number;
  /** What the messages hold of the heap once they are loaded. */
  weight: number;
  /** Its place among the idle ones, unless a task needs it. */
  place: FairPlace<Kept> | undefined;
}

/** The largest conversation of a served task: a run holds all of it on the heap. */
export const maxServedConversation = () => Math.min(MAX_CONVERSATION_BYTES, heapFor("running"));

/**
 * The conversations of served tasks, in this process. Those that tasks need are never dropped, and take no room from
 * the idle ones, of which the caller who has the most loses the oldest.
 */
export class TaskConversations implements ConversationStore {
  readonly #packer: Packer;
  readonly #neededBytes: Shares;
  readonly #kept = new Map<string, Kept>();
  readonly #idle = new FairQueue<Kept>({ maxCount: MAX_IDLE, maxBytes: MAX_CONVERSATION_BYTES });
  /** By key, the tasks that need a conversation. */
  readonly #needs = new Map<string, { owner: string; tasks: number }>();
  /** By task id, the owners of those tasks. A fork of a conversation has its task's id. */
  readonly #needing = new Map<string, string>();

  /** `neededBytes` is told what the conversations that tasks need hold. */
  constructor(packer: Packer, neededBytes = new Shares(Number.POSITIVE_INFINITY)) {
    this.#packer = packer;
    this.#neededBytes = neededBytes;
  }

  /** Says whether a task needs its conversation, and its fork of that. */
  keepFor(task: StoredTask, needed: boolean): void {
    if (needed === this.#needing.has(task.id)) return;
    const key = shortKey(conversationKey(task));
    const affected = [this.#kept.get(key), this.#kept.get(task.id)].filter((kept) => kept !== undefined);
    for (const kept of affected) this.#uncount(kept);
    const need = this.#needs.get(key) ?? { owner: ownerOf(task), tasks: 0 };
    need.tasks += needed ? 1 : -1;
    if (need.tasks > 0) this.#needs.set(key, need);
    else this.#needs.delete(key);
    if (needed) this.#needing.set(task.id, need.owner);
    else this.#needing.delete(task.id);
    for (const kept of affected) this.#count(kept);
  }

  async load(id: string): Promise<Conversation | undefined> {
    const kept = this.#kept.get(shortKey(id));
    return kept && { version: kept.version, messages: kept.saves.flatMap(unpack), state: unpack(kept.state)[0] };
  }

  async save(id: string, change: ConversationChange): Promise<boolean> {
    const key = shortKey(id);
    const old = this.#kept.get(key);
    if ((old?.version ?? 0) !== change.version) return false;
    const weight = (old?.weight ?? 0) + weigh(change.append);
    checkSize(weight, maxServedConversation());
    const state = this.#packer.pack<[unknown]>([jsonForm(change.state ?? null)], true);
    const added = this.#packer.pack([...change.append], false);
    if (old) {
      this.#uncount(old);
      this.#packer.free(old.state);
    }
    const saves = old?.saves ?? [];
    saves.push(added);
    const bytes = (old ? old.bytes - old.state.bytes : 0) + state.bytes + added.bytes;
    const owner = old?.owner ?? change.owner ?? this.#neededBy(key) ?? "";
    const kept = { key, owner, version: change.version + 1, saves, state, bytes, weight, place: undefined };
    this.#kept.set(key, kept);
    this.#count(kept);
    return true;
  }

  async delete(id: string): Promise<void> {
    const kept = this.#kept.get(shortKey(id));
    if (kept) this.#drop(kept);
  }

  async deleteOwned(owner: string): Promise<number> {
    const idle = [...this.#kept.values()].filter((kept) => kept.owner === owner && kept.place);
    for (const kept of idle) this.#drop(kept);
    return idle.length;
  }

  #neededBy(key: string): string | undefined {
    return this.#needs.get(key)?.owner ?? this.#needing.get(key);
  }

  #count(kept: Kept): void {
    if (this.#neededBy(kept.key) === undefined) kept.place = this.#idle.push(kept.owner, kept, kept.bytes);
    else this.#neededBytes.add(kept.owner, kept.bytes);
    for (let oldest = this.#idle.excess(); oldest; oldest = this.#idle.excess()) this.#drop(oldest);
  }

  #drop(kept: Kept): void {
    this.#uncount(kept);
    this.#kept.delete(kept.key);
    for (const packed of [kept.state, ...kept.saves]) this.#packer.free(packed);
  }

  #uncount(kept: Kept): void {
    if (kept.place) this.#idle.remove(kept.place);
    else this.#neededBytes.add(kept.owner, -kept.bytes);
    kept.place = undefined;
  }
}
