import { weigh } from "../../core/memory.js";
import { APPROVAL, isSettled, type TaskStatus, type TaskUpdate } from "../../protocols/a2a/model.js";

/** A webhook of a task, and how far its notifications have come. */
export interface StoredWebhook {
  id: string;
  /** Its URL, dialect and credentials, encrypted. */
  sealed: string;
  /** The `revision` of the last notice that it was sent, or that is not for it. */
  after: number;
  /** How often the next one has failed. */
  failures?: number | undefined;
  /** When that is tried again, in milliseconds since 1970. */
  retryAt?: number | undefined;
}

/** A status that a task has had, and that some webhook has yet to be sent. */
export interface Notice {
  revision: number;
  status: TaskStatus;
}

/** A task's webhooks and their queue. It changes without a revision of the task, so that a run keeps its lease. */
export interface PushState {
  /** The id of the task's caller. */
  owner: string;
  webhooks: StoredWebhook[];
  /** Oldest first. */
  notices: Notice[];
}

/** Gives the new state, or `undefined` for a task with no webhook. It may be called more than once. */
export type PushChange = (state: PushState | undefined) => PushState | undefined;

/** Where a backend keeps the push state of its tasks. `Backend.create` and `replace` write to it too. */
export interface PushStore {
  read(id: string): Promise<PushState | undefined>;
  /** Changes a task's state in one step, if the task is there. With `release`, gives up what `take` gave. */
  update(id: string, change: PushChange, release?: boolean): Promise<void>;
  /** The tasks that have a notice to send now, or `only` that one. They are then this process's alone to send for. */
  take(only?: string): Promise<string[]>;
}

const MAX_NOTICES = 16;
const MAX_NOTICE_BYTES = 16 * 1024;

/** A status without what the agent said. */
export const withoutMessage = ({ state, timestamp }: TaskStatus): TaskStatus => ({ state, timestamp });

/** The notice for a write that ends a task, or makes it wait for its caller or for an approval. */
export function noticeOf(revision: number, updates: TaskUpdate[]): Notice | undefined {
  const last = updates.at(-1);
  if (last?.type !== "status") return undefined;
  const { status } = last;
  if (!isSettled(status.state) && status.message?.metadata?.waitingFor !== APPROVAL) return undefined;
  return { revision, status: weigh(status) > MAX_NOTICE_BYTES ? withoutMessage(status) : status };
}

/** The notice that a webhook is to be sent next. */
export function nextNotice({ notices }: PushState, { after }: StoredWebhook): Notice | undefined {
  return notices.find(({ revision }) => revision > after);
}

/** When the next notification is to be sent, or `undefined` where there is none. */
export function dueAt(state: PushState | undefined): number | undefined {
  const times = state?.webhooks.filter((webhook) => nextNotice(state, webhook)).map(({ retryAt = 0 }) => retryAt);
  return times?.length ? Math.min(...times) : undefined;
}

/** A state as it is stored: without the notices that no webhook waits for, and the oldest of too many. */
export function compact(state: PushState | undefined): PushState | undefined {
  if (!state?.webhooks.length) return undefined;
  const sent = Math.min(...state.webhooks.map(({ after }) => after));
  return { ...state, notices: state.notices.filter(({ revision }) => revision > sent).slice(-MAX_NOTICES) };
}
