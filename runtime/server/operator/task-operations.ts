// The operations of the tasks API, for the HTTP routes and the server's handle alike.

import { TaskError } from "../../tasks/errors.js";
import { DEFAULT_NAME } from "../../tasks/options.js";
import { servedSkills } from "../../tasks/skills.js";
import { noTasks } from "../../tasks/stores/search.js";
import type { StoredTask } from "../../tasks/stores/store.js";
import type { TaskTransitions } from "../../tasks/transitions.js";
import { deleteTask, deleteTasks, listDeletions } from "./deletion.js";
import type * as api from "./generated/operator.js";
import type { OperatedServer } from "./mount.js";
import { listTasks, PAGE_SIZE, readInbox, readTask } from "./reading.js";
import { answerTask, cancelTask, retryTask } from "./steering.js";
import { summaryOf } from "./views.js";

/** What of a server they need. */
export type TaskServer = Pick<OperatedServer, "toolkit" | "settings" | "service">;

/** The operations, by their ids. Each takes input that has been checked, and the id of the operator. */
export function taskOperations({ toolkit, settings: { a2a }, service }: TaskServer) {
  /** On a server with no tasks, a list gives `empty`. */
  const operation =
    <Input, Output>(work: (tasks: TaskTransitions, input: Input, by: string) => Promise<Output>, empty?: Output) =>
    async (input: Input, by: string): Promise<Output> => {
      if (service) return service.operate((tasks) => work(tasks, input, by));
      if (empty) return empty;
      throw new TaskError("TASK_NOT_FOUND", 'The server has no "a2a" profile, and so no tasks.');
    };
  /** One that changes a task, and gives it as it then is. */
  const steering = <Input>(work: (tasks: TaskTransitions, input: Input, by: string) => Promise<StoredTask>) =>
    operation(async (tasks, input: Input, by) => summaryOf(await work(tasks, input, by), toolkit.secrets));
  return {
    async getSummary(_: api.GetSummaryInput, operator: string): Promise<api.Summary> {
      if (!service || !a2a) return { operator, version: "", counts: noTasks(), queued: 0, running: 0, waiting: 0 };
      const { states: counts, ...load } = await service.counts();
      const skills = servedSkills(toolkit, a2a.skills).map(({ name }) => name);
      return { operator, agent: { name: a2a.name ?? DEFAULT_NAME, skills }, counts, ...load };
    },
    listTasks: operation(({ backend }, query: api.ListTasksInput) => listTasks(backend, toolkit, query), {
      tasks: [],
      total: 0,
      counts: noTasks(),
    }),
    getInbox: operation(({ backend }, query: api.GetInboxInput) => readInbox(backend, toolkit, query), {
      items: [],
      total: 0,
    }),
    getTask: operation(({ backend }, { id }: api.GetTaskInput) => readTask(backend, toolkit, id)),
    cancelTask: steering(cancelTask),
    retryTask: steering(retryTask),
    answerTask: steering((tasks, input: api.AnswerTaskInput, by) => answerTask(tasks, toolkit, input, by)),
    deleteTask: operation((tasks, { id }: api.DeleteTaskInput, by) => deleteTask(tasks, id, by)),
    deleteTasks: operation(deleteTasks),
    listDeletions: operation(({ backend }, query: api.ListDeletionsInput) => listDeletions(backend, query), {
      deletions: [],
    }),
    listActions: operation(
      async ({ backend }, { limit = PAGE_SIZE }: api.ListActionsInput) => ({
        actions: (await backend.admin.readLog("actions")).slice(0, limit) as api.LoggedAction[],
      }),
      { actions: [] },
    ),
  };
}
