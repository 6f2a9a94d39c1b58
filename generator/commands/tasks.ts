import { TASK_STATES, type TaskState } from "../../runtime/client/task-state.js";
import { ToolnexusError } from "../../runtime/core/errors.js";
import { asObject, asText, defined, isObject } from "../../runtime/core/json.js";
import { suggestion } from "../../runtime/core/options.js";
import { oneLine, withScheme } from "../../runtime/core/text.js";
import {
  createOperatorClient,
  type ItemAnswer,
  type OperatorClient,
} from "../../runtime/server/operator/generated/operator.js";
import { readJsonInput } from "../terminal/input.js";
import { runSecrets, sayJson, usageError } from "../terminal/output.js";
import { count, type Line, show } from "../terminal/style.js";
import { detailLines, inboxLines, itemLines, listLines, readDuration, taskLine } from "../terminal/tasks.js";
import { defineCommand, type FlagTable, type Values } from "./command.js";
import { readOptions, refuseEmpty, SOURCE_OPTIONS } from "./options.js";

const URL_VARIABLE = "TOOLNEXUS_OPERATOR_URL";
const TOKEN_VARIABLE = "TOOLNEXUS_OPERATOR_TOKEN";

const SERVER_OPTIONS = {
  url: { type: "string", value: "URL", help: `The server. Default: $${URL_VARIABLE}, or http://127.0.0.1:8080` },
  header: SOURCE_OPTIONS.header,
  timeout: { ...SOURCE_OPTIONS.timeout, help: "The longest wait for the server, in milliseconds" },
  json: { type: "boolean", help: "Print the API's reply as JSON" },
} as const satisfies FlagTable;

const OPTIONS = {
  state: { type: "string", multiple: true, value: "STATE", help: "list: only tasks in one of these states" },
  caller: { type: "string", value: "ID", help: "list, delete: the tasks of this caller" },
  context: { type: "string", value: "ID", help: "list, delete: the tasks of this conversation" },
  skill: { type: "string", value: "NAME", help: "list: only tasks of this skill" },
  since: { type: "string", value: "AGE", help: "list: only tasks that changed within this time, such as 15m" },
  "older-than": { type: "string", value: "AGE", help: "list: only tasks that have not changed for this long" },
  limit: { type: "string", value: "N", help: "list, inbox: the size of a page. Default: 50" },
  cursor: { type: "string", value: "TEXT", help: "list, inbox: the page to show" },
  item: { type: "string", multiple: true, value: "ID", help: "approve, deny, answer: which, where several wait" },
  args: { type: "string", value: "JSON", help: "approve: other arguments for the call: JSON, @file or -" },
  input: { type: "string", value: "JSON", help: "answer: data in place of text: JSON, @file or -" },
  reason: { type: "string", value: "TEXT", help: "approve, deny, cancel, retry: why" },
  force: { type: "boolean", help: "retry: even where that may repeat an effect" },
  ...SERVER_OPTIONS,
} as const satisfies FlagTable;

type Flags = Values<typeof OPTIONS>;
/** The API's reply, and the same as lines. */
type Shown = [reply: unknown, lines: Line[]];

interface Action {
  flags: (keyof typeof OPTIONS)[];
  /** The fewest and the most words that it takes. The first is a task's id. */
  words: [number, number];
  run(api: OperatorClient, flags: Flags, id: string, text: string | undefined): Promise<Shown>;
}

async function shown<T>(call: Promise<{ data: T }>, lines: (data: T) => Line[]): Promise<Shown> {
  const { data } = await call;
  return [data, lines(data)];
}

function timeAgo(flags: Flags, flag: "since" | "older-than"): string | undefined {
  const text = flags[flag];
  if (text === undefined) return undefined;
  const ms = readDuration(text);
  if (ms === undefined) throw usageError(`--${flag} takes an age, such as 90s, 15m, 2h or 7d.`);
  return new Date(Math.max(0, Date.now() - ms)).toISOString();
}

function pageOf({ limit, cursor }: Flags) {
  if (limit !== undefined && !/^\d+$/.test(limit)) throw usageError("--limit takes a whole number.");
  return { limit: limit === undefined ? undefined : Number(limit), cursor };
}

function readState(text: string): TaskState {
  const state = TASK_STATES.find((known) => known === text);
  if (state) return state;
  const hint = suggestion(text, [...TASK_STATES]) || ` The states are: ${TASK_STATES.join(", ")}.`;
  throw usageError(`There is no state "${oneLine(text, 40)}".${hint}`);
}

/** The call with this id, where one waits outside any task, as a call to `/mcp` does. */
const waitingCall = async (api: OperatorClient, id: string) =>
  (await api.listWaitingCalls()).data.items.find((call) => call.id === id);

/** Gives `answer` to a waiting call, or to a task: to the items that `--item` names, else to the only one of its kind. */
async function respond(api: OperatorClient, flags: Flags, id: string, answer: Omit<ItemAnswer, "id">): Promise<Shown> {
  if (await waitingCall(api, id)) return shown(api.answerWaitingCall({ id, body: answer }), () => ["Answered."]);
  let items = flags.item;
  if (!items) {
    const kind = answer.approved === undefined ? "question" : "approval";
    const { pending, state } = (await api.getTask({ id })).data;
    items = pending.filter((item) => (item.kind === "approval") === (kind === "approval")).map((item) => item.id);
    if (items.length === 0) throw new ToolnexusError("conflict", `The task is ${state}, and waits for no ${kind}.`);
    if (items.length > 1) throw usageError(`The task waits for several. Pick with --item: ${items.join(", ")}.`);
  }
  if (answer.args && items.length > 1) throw usageError("--args are for one --item.");
  const answers = items.map((item) => defined({ id: item, ...answer }));
  return shown(api.answerTask({ id, body: { answers } }), (task) => [taskLine(task)]);
}

const ACTIONS: Record<string, Action> = {
  list: {
    flags: ["state", "caller", "context", "skill", "since", "older-than", "limit", "cursor"],
    words: [0, 0],
    run(api, flags) {
      const { caller, context: contextId, skill } = flags;
      const state = flags.state?.flatMap((states) => states.split(",")).map(readState);
      const ages = { after: timeAgo(flags, "since"), before: timeAgo(flags, "older-than") };
      return shown(api.listTasks({ state, caller, contextId, skill, ...ages, ...pageOf(flags) }), listLines);
    },
  },
  inbox: {
    flags: ["limit", "cursor"],
    words: [0, 0],
    async run(api, flags) {
      const { data } = await api.getInbox(pageOf(flags));
      const calls = flags.cursor ? [] : (await api.listWaitingCalls()).data.items;
      return [{ ...data, calls }, inboxLines(data, calls)];
    },
  },
  show: {
    flags: [],
    words: [1, 1],
    async run(api, _, id) {
      const call = await waitingCall(api, id);
      return call ? [call, itemLines(call)] : shown(api.getTask({ id }), detailLines);
    },
  },
  cancel: {
    flags: ["reason"],
    words: [1, 1],
    run: (api, { reason }, id) => shown(api.cancelTask({ id, body: { reason } }), (task) => [taskLine(task)]),
  },
  retry: {
    flags: ["reason", "force"],
    words: [1, 1],
    run: (api, { reason, force }, id) =>
      shown(api.retryTask({ id, body: { reason, force } }), (task) => [taskLine(task)]),
  },
  approve: {
    flags: ["item", "args", "reason"],
    words: [1, 1],
    async run(api, flags, id) {
      const args = flags.args === undefined ? undefined : await readJsonInput(flags.args, "--args");
      if (args !== undefined && !isObject(args)) throw usageError("--args takes a JSON object.");
      return respond(api, flags, id, { approved: true, args, reason: flags.reason });
    },
  },
  deny: {
    flags: ["item", "reason"],
    words: [1, 1],
    run: (api, flags, id) => respond(api, flags, id, { approved: false, reason: flags.reason }),
  },
  answer: {
    flags: ["item", "input"],
    words: [1, 2],
    async run(api, flags, id, text) {
      if ((text === undefined) === (flags.input === undefined)) throw usageError("Give the answer as text or --input.");
      return respond(api, flags, id, { answer: flags.input === undefined ? text : await readJsonInput(flags.input) });
    },
  },
  delete: {
    flags: ["caller", "context"],
    words: [0, 1],
    run(api, { caller, context: contextId }, id) {
      if ((id === "") === ((caller ?? contextId) === undefined)) {
        throw usageError("tasks delete takes a task's id, or else --caller, --context or both.");
      }
      const call = id ? api.deleteTask({ id }) : api.deleteTasks({ caller, contextId });
      return shown(call, ({ tasks, partial }) => [
        `Deleted ${count(tasks, "task")}.${partial ? " The store has no list(), so older ones may be left." : ""}`,
      ]);
    },
  },
};

function connect(flags: Flags): OperatorClient {
  const { headers, timeout } = readOptions(flags);
  const server = withScheme(flags.url ?? (process.env[URL_VARIABLE] || "127.0.0.1:8080"));
  if (!/^(https?:\/\/|\$\{)/i.test(server)) {
    const from = flags.url === undefined ? URL_VARIABLE : "--url";
    throw usageError(`${from} must start with https:// or http://.`);
  }
  const url = `${server.replace(/(\/operator(\/api)?)?\/*$/, "")}/operator/api`;
  const token = process.env[TOKEN_VARIABLE]?.trim();
  if (token) runSecrets.add(token);
  return createOperatorClient({ url, headers, timeout, credentials: { bearer: token || undefined } });
}

/** The server's own words for a refusal, with what to do about the common ones. */
function explained(error: unknown): unknown {
  if (!(error instanceof ToolnexusError)) return error;
  const said = asText(asObject(asObject(error.reply?.data).error).message);
  if (said === undefined) return error;
  let hint = "";
  if (error.status === 401) hint = ` Set ${TOKEN_VARIABLE} to an operator's token, or use --header.`;
  if (said.startsWith("Nothing is served")) hint = ' Check --url, and that the server has "operator" set.';
  return new ToolnexusError(error.code, oneLine(said, 1000) + hint, { cause: error });
}

export const command = defineCommand({
  usage: [
    "tasks [list|inbox] [options]",
    "tasks show|cancel|retry|approve|deny <task> [options]",
    "tasks answer <task> <text>|--input JSON",
    "tasks delete <task>|--caller ID [--context ID]",
  ],
  description: `Works on the tasks of a server that has "operator" set, with the token in $${TOKEN_VARIABLE}.`,
  options: OPTIONS,
  async run({ values, positionals: [name = "list", ...words] }) {
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!action) {
      const names = Object.keys(ACTIONS);
      const hint = suggestion(name, names) || ` The actions are: ${names.join(", ")}.`;
      throw usageError(`tasks has no action "${oneLine(name, 40)}".${hint}`);
    }
    const foreign = Object.keys(values).find(
      (flag) => flag in OPTIONS && !(flag in SERVER_OPTIONS) && !action.flags.some((own) => own === flag),
    );
    if (foreign) throw usageError(`tasks ${name} takes no --${foreign}.`);
    const [fewest, most] = action.words;
    if (words.length < fewest) throw usageError(`tasks ${name} needs a task's id.`);
    if (words.length > most) throw usageError(`tasks ${name} does not take "${oneLine(words[most] ?? "", 40)}".`);
    if (words[0] === "") throw usageError("The task's id is empty. If it is a variable, check that it is set.");
    refuseEmpty(values, ["url", "caller", "context", "skill"]);
    const api = connect(values);
    try {
      const [reply, lines] = await action.run(api, values, words[0] ?? "", words[1]);
      if (values.json) sayJson(reply);
      // A caller must not be able to hide a part of what is approved.
      else show(lines, { verbatim: true });
      return 0;
    } catch (error) {
      throw explained(error);
    } finally {
      await api.$close();
    }
  },
});
