/** Saves something whole, one write at a time. After a write has failed, each later save fails too. */
export class SaveQueue {
  #writing: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;

  /** Resolves once a write that starts after this call has ended. Saves that are asked for during one are made as one. */
  save(write: () => Promise<void>): Promise<void> {
    this.#queued ??= this.#writing.then(() => {
      this.#queued = undefined;
      this.#writing = write();
      return this.#writing;
    });
    return this.#queued;
  }
}
