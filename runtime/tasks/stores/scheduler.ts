import { heapFor, SMALL_BYTES } from "../../core/memory.js";
import { Shares } from "../../core/shares.js";
import type { BackendConfig } from "./backend.js";
import { Fifo, type FifoNode } from "./fifo.js";

/** What the scheduler knows of a task. */
export interface Schedulable {
  readonly owner: string;
  readonly conversation: string;
  readonly bytes: number;
}

/** A job's places in the queues. */
interface Turn<Job> {
  job: Job;
  /** Its node in its conversation's queue. */
  conversationNode?: FifoNode<Turn<Job>>;
  /** Its node among its owner's jobs that wait only for a slot. */
  readyNode?: FifoNode<Turn<Job>> | undefined;
  started: boolean;
}

interface ReadyQueue<Job> {
  owner: string;
  turns: Fifo<Turn<Job>>;
  node?: FifoNode<ReadyQueue<Job>>;
}

/** A running task cannot be put off, so a caller with many leaves some slots free for the others. */
const headroom = (own: number) => Math.floor(own / 8);

const countedBytes = ({ bytes }: Schedulable) => (bytes < SMALL_BYTES ? 0 : bytes);

/** Decides which job runs next: callers take turns, each one's jobs go in order, and a conversation has one at a time. */
export class Scheduler<Job extends Schedulable> {
  readonly #slots: Shares;
  readonly #slotsEach: number;
  readonly #bytes = new Shares(heapFor("running"));
  readonly #turns = new Map<Job, Turn<Job>>();
  readonly #byConversation = new Map<string, Fifo<Turn<Job>>>();
  readonly #ready = new Map<string, ReadyQueue<Job>>();
  readonly #round = new Fifo<ReadyQueue<Job>>();

  constructor(config: BackendConfig) {
    this.#slots = new Shares(config.concurrency, { each: config.perCaller.concurrency, headroom });
    this.#slotsEach = config.perCaller.concurrency ?? config.concurrency;
  }

  get running(): number {
    return this.#slots.total;
  }

  /** How many slots a job's owner has, and could get for it now. */
  slotsFor({ owner, conversation }: Schedulable): number {
    const free = this.#byConversation.has(conversation) ? 0 : this.#slots.limit - this.running;
    return Math.min(this.#slotsEach, this.#slots.of(owner) + free);
  }

  add(job: Job): void {
    const turn: Turn<Job> = { job, started: false };
    const queue = this.#byConversation.get(job.conversation) ?? new Fifo<Turn<Job>>();
    this.#turns.set(job, turn);
    this.#byConversation.set(job.conversation, queue);
    turn.conversationNode = queue.push(turn);
    if (queue.size === 1) this.#enterReady(turn);
  }

  /** Forgets a job, and gives its conversation's next one its turn. Its slot is taken until `finish`. */
  remove(job: Job): void {
    const turn = this.#turns.get(job) as Turn<Job>;
    this.#turns.delete(job);
    this.#leaveReady(turn);
    const queue = this.#byConversation.get(job.conversation) as Fifo<Turn<Job>>;
    queue.remove(turn.conversationNode as FifoNode<Turn<Job>>);
    const next = queue.first;
    if (!next) this.#byConversation.delete(job.conversation);
    else if (!next.readyNode && !next.started) this.#enterReady(next);
  }

  /** Gives a slot to the next job that may have one. */
  start(): Job | undefined {
    if (this.running >= this.#slots.limit) return undefined;
    for (let left = this.#round.size; left > 0; left--) {
      const ready = this.#round.first as ReadyQueue<Job>;
      this.#round.remove(ready.node as FifoNode<ReadyQueue<Job>>);
      ready.node = this.#round.push(ready);
      const turn = ready.turns.first as Turn<Job>;
      const { owner } = ready;
      const bytes = countedBytes(turn.job);
      const hasRoom = bytes === 0 || this.#bytes.total === 0 || this.#bytes.fits(owner, bytes);
      if (!hasRoom || !this.#slots.fits(owner, 1)) continue;
      this.#leaveReady(turn);
      turn.started = true;
      this.#slots.add(owner, 1);
      this.#bytes.add(owner, bytes);
      return turn.job;
    }
    return undefined;
  }

  /** Takes back the slot of a job whose run has returned. */
  finish(job: Job): void {
    this.#slots.add(job.owner, -1);
    this.#bytes.add(job.owner, -countedBytes(job));
  }

  #enterReady(turn: Turn<Job>): void {
    const { owner } = turn.job;
    const ready: ReadyQueue<Job> = this.#ready.get(owner) ?? { owner, turns: new Fifo() };
    ready.node ??= this.#round.push(ready);
    this.#ready.set(owner, ready);
    turn.readyNode = ready.turns.push(turn);
  }

  #leaveReady(turn: Turn<Job>): void {
    if (!turn.readyNode) return;
    const ready = this.#ready.get(turn.job.owner) as ReadyQueue<Job>;
    ready.turns.remove(turn.readyNode);
    turn.readyNode = undefined;
    if (ready.turns.size > 0) return;
    this.#round.remove(ready.node as FifoNode<ReadyQueue<Job>>);
    this.#ready.delete(ready.owner);
  }
}
