import { isFinal, type TaskUpdate } from "../../protocols/a2a/model.js";
import { compact, dueAt, noticeOf, type PushChange, type PushState, type PushStore } from "./push-state.js";
import type { StoredTask } from "./store.js";

/** A local backend's way to its store. */
export interface TaskAccess {
  read(id: string): Promise<StoredTask | undefined>;
  /** It must `note` the task. */
  save(task: StoredTask): Promise<void>;
  /** Runs `work` apart from every other write of the task. */
  exclusive<T>(id: string, work: () => Promise<T>): Promise<T>;
}

/** Keeps push state in the stored task itself, so that any store has it, and loses it with the task. */
export class LocalPushStore implements PushStore {
  readonly #tasks: TaskAccess;
  /** The unfinished tasks that have webhooks. Only their writes need a read first. */
  readonly #unfinished = new Set<string>();
  readonly #due = new Map<string, number>();

  constructor(tasks: TaskAccess) {
    this.#tasks = tasks;
  }

  /** Notes tasks that had notices when the store was opened. */
  recover(ids: string[]): void {
    for (const id of ids) this.#due.set(id, 0);
  }

  /** Notes a task as it is stored. */
  note({ id, status, push }: StoredTask): void {
    if (push && !isFinal(status.state)) this.#unfinished.add(id);
    else this.#unfinished.delete(id);
    const at = dueAt(push);
    // One that was just tried goes behind those that have waited.
    this.#due.delete(id);
    if (at !== undefined) this.#due.set(id, at);
  }

  /** Whether a task that has not ended has webhooks. */
  has(id: string): boolean {
    return this.#unfinished.has(id);
  }

  /** Gives the next revision of a task the state that is stored, and the notice of its `updates`. */
  async carry(next: StoredTask, updates: TaskUpdate[]): Promise<void> {
    const state = (await this.#tasks.read(next.id))?.push;
    const notice = noticeOf(next.revision, updates);
    next.push = state && notice ? compact({ ...state, notices: [...state.notices, notice] }) : state;
  }

  read(id: string): Promise<PushState | undefined> {
    return this.#tasks.exclusive(id, async () => (await this.#tasks.read(id))?.push);
  }

  update(id: string, change: PushChange): Promise<void> {
    return this.#tasks.exclusive(id, async () => {
      const task = await this.#tasks.read(id);
      if (!task) {
        this.#unfinished.delete(id);
        this.#due.delete(id);
        return;
      }
      const push = change(task.push);
      if (push === task.push) this.note(task);
      else await this.#tasks.save({ ...task, push: compact(push) });
    });
  }

  async take(only?: string): Promise<string[]> {
    const now = Date.now();
    return (only ? [only] : [...this.#due.keys()]).filter((id) => (this.#due.get(id) ?? Infinity) <= now);
  }
}
