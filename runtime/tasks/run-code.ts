import type { TaskState } from "../client/task-state.js";
import { ConfigError, ValidationError } from "../core/errors.js";
import { asObject, jsonForm } from "../core/json.js";
import { offHeap } from "../core/memory.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import type { FileData } from "../core/reply.js";
import { holdWithin, type Room } from "../core/reservation.js";
import type { Scope } from "../core/scope.js";
import type { Caller } from "../core/tool.js";
import type { Usage } from "../core/usage.js";
import type { Message, Part } from "../protocols/a2a/model.js";
import { dataOf, filesOf, textOf } from "../protocols/a2a/parts.js";
import { type AdaptedSchema, adaptSchema } from "../schema/adapt.js";
import { asking, type TaskOutcome } from "./checkpoint.js";
import type { ArtifactOptions, AskOptions, Content, TaskContext, TaskEnding } from "./context.js";
import type { StoredTask } from "./stores/store.js";
import { dataParts, plain, type TaskWriter, toParts } from "./writer.js";

/** One run, as the code or the loop that does it sees it. */
export interface TaskRun {
  task: StoredTask;
  /** The task's caller, with the secret claims that the stored task lacks. */
  caller: Caller | undefined;
  scope: Scope;
  writer: TaskWriter;
  /** What the run answers: the request, or the reply to its own question. */
  message: Message;
  skill: string | undefined;
  /** The shape that the result must have. */
  outputSchema: AdaptedSchema | undefined;
  /** The room on the heap for a large result, until that is stored. */
  resultRoom?: Room;
  /** Tasks outlast this process and conversations do not, so a paused task must hold its own. */
  storesConversation?: boolean;
  /** Tasks outlast this process, and so are meant to outlast an outage too. */
  durable?: boolean;
  /** Is told the tokens that the loop has used for the task, whenever they grow. */
  onUsage?(usage: Usage): void;
  /** Whether another task, by its id, has yet to end. */
  isUnfinished?(id: string): Promise<boolean>;
}

const ARTIFACT_OPTIONS: OptionTable<ArtifactOptions> = {
  id: "string",
  name: "string",
  description: "string",
  metadata: "object",
  append: "boolean",
  lastChunk: "boolean",
};
const ASK_OPTIONS: OptionTable<AskOptions> = { state: "any", schema: "any", url: "string" };
const DONE_OPTIONS: OptionTable<DoneOptions> = { message: "any" };

type DoneOptions = NonNullable<Parameters<TaskContext["done"]>[1]>;

class Ending {
  readonly outcome: TaskOutcome;
  readonly result: Part[] | undefined;

  constructor(outcome: TaskOutcome, result?: Part[]) {
    this.outcome = outcome;
    this.result = result;
  }
}

const ending = (outcome: TaskOutcome, result?: Part[]) => new Ending(outcome, result) as unknown as TaskEnding;
const saying = (state: TaskState, content: Content) => ending({ state, parts: toParts(content) });

class RunningTask implements TaskContext {
  readonly id: string;
  readonly contextId: string;
  readonly caller: Caller | undefined;
  readonly skill: string | undefined;
  readonly message: Message;
  readonly resumed: TaskContext["resumed"];
  readonly #run: TaskRun;

  constructor(run: TaskRun, resumed: TaskContext["resumed"]) {
    const { task } = run;
    this.id = task.id;
    this.contextId = task.contextId;
    this.caller = run.caller;
    this.skill = run.skill;
    this.message = run.message;
    this.resumed = resumed;
    this.#run = run;
  }

  get text(): string {
    return textOf(this.message.parts);
  }

  get data(): unknown {
    return jsonForm(dataOf(this.message.parts));
  }

  get files(): FileData[] {
    return filesOf(this.message.parts);
  }

  get signal(): AbortSignal {
    return this.#run.scope.signal;
  }

  // These are properties so that they can be taken from the task: `run(input, { ask, status })`.
  status = (content: Content) => this.#run.writer.status(toParts(content));
  write = (text: string) => this.#run.writer.write(String(text));
  fail = (reason: Content) => saying("failed", reason);
  reject = (reason: Content) => saying("rejected", reason);
  reply = (content: Content) => ending({ state: "completed", direct: true }, toParts(content));

  artifact = (content: Content, options: ArtifactOptions = {}): string => {
    checkOptions(options, ARTIFACT_OPTIONS, "task.artifact");
    const parts = toParts(content);
    if (this.#run.outputSchema && dataOf(parts) !== undefined) {
      throw new ConfigError("usage", "A skill with an output schema must return its data, so that it can be checked.");
    }
    // It cannot wait for room as a result does, since callers are to see it at once.
    for (const part of parts) if (typeof part.text === "string") part.text = offHeap(part.text);
    return this.#run.writer.artifact(parts, options);
  };

  ask = (question: Content, options: AskOptions = {}): TaskEnding => {
    checkOptions(options, ASK_OPTIONS, "task.ask");
    const parts = toParts(question);
    const schema = options.schema && adaptSchema(options.schema, "input", "The schema of task.ask").json;
    const { url } = options;
    return ending(asking({ by: "code", state: plain(options.state), schema, url, parts }, parts, { schema, url }));
  };

  done = (result?: Content, options: DoneOptions = {}): TaskEnding => {
    checkOptions(options, DONE_OPTIONS, "task.done");
    const parts = options.message === undefined ? undefined : toParts(options.message);
    return ending({ state: "completed", parts }, result === undefined ? undefined : toParts(result));
  };
}

async function checkedOutput(schema: AdaptedSchema, value: unknown, skill: string | undefined): Promise<unknown> {
  const parsed = await schema.parse(value);
  if (parsed.problem === undefined) return parsed.value;
  throw new ValidationError("invalid-output", `The result of "${skill}" does not fit its schema. ${parsed.problem}`);
}

/** An ending whose result has room on the heap. */
function withRoom({ resultRoom, scope }: TaskRun, outcome: TaskOutcome, result?: Part[]): Ending | Promise<Ending> {
  const held = holdWithin(resultRoom, result, scope);
  return held instanceof Promise ? held.then((parts) => new Ending(outcome, parts)) : new Ending(outcome, held);
}

/** The ending that a value stands for, whose result has been held to the output schema. */
async function endingOf(run: TaskRun, value: unknown): Promise<Ending> {
  const { task, outputSchema, skill } = run;
  if (value instanceof Ending) {
    const { outcome, result } = value;
    if (outcome.state !== "completed" || !outputSchema) return withRoom(run, outcome, result);
    const data = plain(await checkedOutput(outputSchema, dataOf(result ?? []), skill));
    return withRoom(run, outcome, [...(result ?? []).filter((part) => part.data === undefined), { data }]);
  }
  const completed = (result?: Part[]) => withRoom(run, { state: "completed" }, result);
  if (outputSchema) return completed(dataParts(task, plain(await checkedOutput(outputSchema, value, skill))));
  if (typeof value === "string") return completed([{ text: value }]);
  return completed(value === undefined || value === null ? undefined : dataParts(task, plain(value)));
}

/** Not an async function, which would hold on to the code's value while the result waits for room. */
function runToEnding(run: TaskRun, code: (task: TaskContext) => unknown, context: TaskContext): Promise<Ending> {
  const value = code(context);
  if (typeof asObject(value).then !== "function") return endingOf(run, value);
  // Code that ignores its signal must not keep the slot.
  return run.scope.race(value).then((settled) => endingOf(run, settled));
}

/** Sees an answer before it is given. It gives the answer to send, or why the task fails. */
export type AnswerHook = (parts: Part[] | undefined) => Promise<{ parts: Part[] | undefined } | { failure: string }>;

/** Runs a skill's code or a handler, and turns what it returns into the task's answer. */
export async function runCode(
  run: TaskRun,
  code: (task: TaskContext) => unknown,
  resumed: TaskContext["resumed"],
  review?: AnswerHook,
): Promise<TaskOutcome> {
  const { task, writer } = run;
  const { outcome, result } = await runToEnding(run, code, new RunningTask(run, resumed));
  if (outcome.state !== "completed") return outcome;
  const answer = review ? await review(result) : { parts: result };
  if ("failure" in answer) {
    writer.retract();
    return { state: "failed", parts: [{ text: answer.failure }] };
  }
  const { parts } = answer;
  if (outcome.direct) return { ...outcome, parts, direct: task.history.length === 1 && task.artifacts.length === 0 };
  writer.answer(parts);
  return outcome;
}
