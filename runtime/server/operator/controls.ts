import type { TaskState } from "../../client/task-state.js";
import type { ActionOptions } from "../../tasks/trail.js";
import type {
  DeleteTasksInput,
  Deletion,
  GetInboxInput,
  Inbox,
  ItemAnswer,
  ListTasksInput,
  TaskDetail,
  TaskList,
  TaskSummary,
} from "./generated/operator.js";

/** Which tasks to list. */
export interface TaskFilter extends Omit<ListTasksInput, "state" | "after" | "before"> {
  /** One state, or any of several. */
  state?: TaskState | TaskState[] | undefined;
  /** Only tasks whose status changed at or after this time. */
  after?: Date | string | undefined;
  /** Only tasks whose status changed before this time. */
  before?: Date | string | undefined;
}

/** The tasks of all callers, as the operator's API has them. */
export interface TaskControls {
  /** One page, newest first. */
  list(filter?: TaskFilter): Promise<TaskList>;
  /** One task, with its timeline. */
  get(id: string): Promise<TaskDetail>;
  /** One page of the approvals and questions that wait, oldest first. */
  inbox(query?: GetInboxInput): Promise<Inbox>;
  /** Approves, denies or answers items of a task. Resolves once the task is queued. */
  answer(id: string, answers: ItemAnswer[], options?: ActionOptions): Promise<TaskSummary>;
  /** Cancels a task that has not ended. */
  cancel(id: string, options?: ActionOptions & { reason?: string | undefined }): Promise<TaskSummary>;
  /** Queues a failed task, to go on from where it stopped. One that may repeat an effect needs `force`. */
  retry(
    id: string,
    options?: ActionOptions & { reason?: string | undefined; force?: boolean | undefined },
  ): Promise<TaskSummary>;
  /** Cancels and deletes a task, a conversation (`{ caller, contextId }`) or all of a caller's data (`{ caller }`). */
  delete(what: string | DeleteTasksInput, options?: ActionOptions): Promise<Deletion>;
}
