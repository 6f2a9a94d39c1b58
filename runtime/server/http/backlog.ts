import type { Shares } from "../../core/shares.js";
import { Fifo } from "../../tasks/stores/fifo.js";

/** About how much of a stream goes out in one write. */
export const BATCH = 64 * 1024;

/** How the events of one stream are written. */
export interface EventFormat<Event> {
  /** The event as it is sent, blank line included. */
  frame(event: Event): string;
  /** About how many bytes the event keeps in memory. */
  weigh(event: Event): number;
}

/** The events that some backlog has been charged for. The readers of one task share them. */
const charged = new WeakSet<object>();

/**
 * What waits for a reader that is behind. Events wait unencoded, so that many readers of one task share them. Where the
 * heap has no room for that, they are encoded and leave it.
 */
export class Backlog<Event> {
  /** How much of it is outside the heap. */
  encodedBytes = 0;
  readonly #format: EventFormat<Event>;
  readonly #heap: Shares;
  readonly #owner: string;
  /** These come before `#events`. */
  readonly #encoded = new Fifo<Buffer>();
  #events: Event[] = [];
  #next = 0;
  #weight = 0;
  /** What it has been charged of `#heap`. */
  #charge = 0;

  constructor(format: EventFormat<Event>, heap: Shares, owner: string) {
    this.#format = format;
    this.#heap = heap;
    this.#owner = owner;
  }

  /** About how much memory it holds. */
  get bytes(): number {
    return this.#weight + this.encodedBytes;
  }

  push(event: Event): void {
    const bytes = this.#format.weigh(event);
    this.#events.push(event);
    this.#weight += bytes;
    if (typeof event === "object" && event !== null) {
      if (charged.has(event)) return;
      charged.add(event);
    }
    if (this.#heap.fits(this.#owner, bytes)) this.#setCharge(this.#charge + bytes);
    else this.#spill();
  }

  /** Takes out what is to be written next. It is empty once nothing waits. */
  take(): Buffer | string {
    const encoded = this.#encoded.shift();
    this.encodedBytes -= encoded?.length ?? 0;
    return encoded ?? this.#takeEvents();
  }

  /** Gives back its share of the heap. */
  close(): void {
    this.#setCharge(0);
  }

  #takeEvents(): string {
    let text = "";
    while (text.length < BATCH && this.#next < this.#events.length) {
      const event = this.#events[this.#next++] as Event;
      this.#weight -= this.#format.weigh(event);
      text += this.#format.frame(event);
    }
    if (this.#next * 2 >= this.#events.length) {
      this.#events = this.#events.slice(this.#next);
      this.#next = 0;
    }
    this.#setCharge(Math.min(this.#charge, this.#weight));
    return text;
  }

  #spill(): void {
    while (this.#events.length > 0) {
      const encoded = Buffer.from(this.#takeEvents());
      this.#encoded.push(encoded);
      this.encodedBytes += encoded.length;
    }
  }

  #setCharge(bytes: number): void {
    this.#heap.add(this.#owner, bytes - this.#charge);
    this.#charge = bytes;
  }
}
