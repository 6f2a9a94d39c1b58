import { asObject, jsonForm } from "../../core/json.js";
import { checkOptions } from "../../core/options.js";
import { type ActionOptions, actorOf } from "../../tasks/trail.js";
import type { ApiOperation } from "./api/area.js";
import type { TaskControls } from "./controls.js";
import type { TaskServer, taskOperations } from "./task-operations.js";

type Operations = ReturnType<typeof taskOperations>;

/** The `tasks` of a server's handle. Their code is loaded by the first call. */
export function taskControls(server: TaskServer): TaskControls {
  async function call<Id extends keyof Operations>(
    id: Id,
    given: object,
    options: ActionOptions = {},
  ): Promise<Awaited<ReturnType<Operations[Id]>>> {
    const by = actorOf(options);
    const [{ OPERATIONS }, { checkInput }, { taskOperations }] = await Promise.all([
      import("./api/document.js"),
      import("./input.js"),
      import("./task-operations.js"),
    ]);
    const input = asObject(jsonForm(given));
    await checkInput(OPERATIONS[id] as ApiOperation, input);
    return (await taskOperations(server)[id](input as never, by)) as Awaited<ReturnType<Operations[Id]>>;
  }
  return {
    async list(filter = {}) {
      checkOptions({ filter }, { filter: "object" }, "tasks.list()");
      return call("listTasks", { ...filter, state: filter.state && [filter.state].flat() });
    },
    get: (id) => call("getTask", { id }),
    inbox: (query = {}) => call("getInbox", query),
    answer: (id, answers, options) => call("answerTask", { id, body: { answers } }, options),
    cancel: (id, { by, ...body } = {}) => call("cancelTask", { id, body }, { by }),
    retry: (id, { by, ...body } = {}) => call("retryTask", { id, body }, { by }),
    delete: (what, options) =>
      typeof what === "string" ? call("deleteTask", { id: what }, options) : call("deleteTasks", what, options),
  };
}
