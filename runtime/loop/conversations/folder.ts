import { opendir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LimitError } from "../../core/errors.js";
import { oneLine } from "../../core/text.js";

const HOUR = 3_600_000;
const OWN_FILE = /^[\da-f]{64}\.jsonl(\.lock)?$/;
/** A full folder is measured again no sooner than this many times as long as measuring it took. */
const REST = 10;

/** Keeps a folder of conversations within its limits of age and size. */
export class ConversationFolder {
  readonly #dir: string;
  readonly #maxAge: number;
  readonly #maxBytes: number;
  /** Its time is that of the last sweep, and its text the size that was found, so not every new process need look. */
  readonly #marker: string;
  /** As last measured, plus what this process has written since. */
  #bytes: number | undefined;
  #sweeping: Promise<void> | undefined;
  #nextSweepCheck = 0;
  #restUntil = 0;

  constructor(dir: string, maxAge: number, maxBytes: number) {
    this.#dir = dir;
    this.#maxAge = maxAge;
    this.#maxBytes = maxBytes;
    this.#marker = join(dir, "swept");
  }

  isOld(savedAt: number): boolean {
    return Date.now() - savedAt > this.#maxAge;
  }

  /** The paths of its conversations. */
  async *files(): AsyncIterable<string> {
    for await (const { name } of await opendir(this.#dir)) {
      if (OWN_FILE.test(name) && !name.endsWith(".lock")) yield join(this.#dir, name);
    }
  }

  /** Counts what was written. */
  add(bytes: number): void {
    if (this.#bytes !== undefined) this.#bytes += bytes;
  }

  /** Throws unless `bytes` more fit. */
  async checkRoom(bytes: number): Promise<void> {
    const noted = this.#bytes ?? (Number(await readFile(this.#marker, "utf8").catch(() => 0)) || 0);
    this.#bytes ??= noted;
    const fits = () => Number(this.#bytes) + bytes <= this.#maxBytes;
    if (!fits() && Date.now() >= this.#restUntil) await this.#sweep();
    if (fits()) return;
    const full = `The conversations in ${oneLine(this.#dir)} have reached the limit of ${this.#maxBytes} bytes.`;
    throw new LimitError("limit", `${full} Delete some, lower "maxAge", or raise "maxTotalBytes".`);
  }

  /** Sweeps in the background, if no process has done so for an hour. */
  sweepIfDue(): void {
    if (Date.now() < this.#nextSweepCheck) return;
    const every = Math.min(HOUR, this.#maxAge);
    this.#nextSweepCheck = Date.now() + every;
    stat(this.#marker).then(
      ({ mtimeMs }) => (Date.now() - mtimeMs < every ? undefined : this.#sweep()),
      () => this.#sweep(),
    );
  }

  /** Deletes expired files, and measures the rest. A fault here is no reason to fail a save. */
  #sweep(): Promise<void> {
    const started = Date.now();
    this.#sweeping ??= this.#walk()
      .catch(() => {})
      .finally(() => {
        this.#sweeping = undefined;
        this.#restUntil = Date.now() + (Date.now() - started) * REST;
      });
    return this.#sweeping;
  }

  async #walk(): Promise<void> {
    const before = this.#bytes ?? 0;
    let bytes = 0;
    for await (const { name } of await opendir(this.#dir)) {
      const path = join(this.#dir, name);
      const found = OWN_FILE.test(name) && (await stat(path).catch(() => undefined));
      if (found && this.isOld(found.mtimeMs)) await rm(path, { force: true });
      else if (found) bytes += found.size;
    }
    // What was written meanwhile may be counted twice, until the next sweep.
    this.#bytes = bytes + (this.#bytes ?? 0) - before;
    await writeFile(this.#marker, String(this.#bytes));
  }
}
