import { ConfigError } from "../core/errors.js";
import { asObject, asText, defined, isObject, jsonForm, stringifyJson } from "../core/json.js";
import { jsonInText } from "../core/json-in-text.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import type { Resume } from "../core/pause.js";
import type { FileData } from "../core/reply.js";
import { type Caller, type ExecuteOptions, type Progress, scopeOf, type Tool, type ToolResult } from "../core/tool.js";
import { pausedResult, replyResult } from "../core/tool-result.js";
import { type AdaptedSchema, adaptSchema, type Infer, type InferInput, type Schema } from "../schema/adapt.js";
import { type CheckingExecute, checkToolName, invalidArguments } from "./checks.js";

/** What a tool's `run` is given besides its arguments. Return what `ask`, `reply` and `fail` give. */
export interface ToolContext<Data = unknown> {
  /** Fires when the call is aborted or runs out of time. */
  readonly signal: AbortSignal;
  /** Under `serve()`, the remote caller. */
  readonly caller: Caller | undefined;
  /** Under `serve()`, the A2A task that the call is for. */
  readonly taskId: string | undefined;
  /** Set when `run` is entered again after `ask`: the answer, and the state that was left with the question. */
  readonly resumed: Resume | undefined;
  /** Tells whoever watches the call how far it has come. */
  progress(report: string | Progress): void;
  /**
   * Pauses the call. `run` is entered again with `resumed`, maybe in another process, so `state` must be JSON.
   * A toolkit asks again until the answer fits `schema`.
   */
  ask(question: string, options?: { schema?: Schema | undefined; state?: unknown }): ToolResult<never>;
  /** A result that has files, or both text and data. */
  reply(result: { text?: string | undefined; data?: Data; files?: FileData[] | undefined }): ToolResult<Data>;
  /** A failure whose message is meant for the model or the remote caller. */
  fail(message: string): ToolResult<never>;
}

type Returned<Data> = Data | ToolResult<Data> | Promise<Data | ToolResult<Data>>;

/** What `defineTool` takes. */
export interface ToolDefinition<Input = undefined, Output = undefined>
  extends Pick<Tool, "name" | "title" | "annotations" | "idempotent"> {
  /** What a model reads to decide when to call the tool. */
  description: string;
  /** Default: no arguments. */
  inputSchema?: Input;
  /** What `run` returns is checked against it, and becomes the result's `data`. */
  outputSchema?: Output;
  /** Does the work, and returns text or data. What it throws becomes an error result. */
  run(
    args: Infer<Input, Record<string, unknown>>,
    context: ToolContext<InferInput<Output>>,
  ): Returned<InferInput<Output>>;
}

const OPTIONS: OptionTable<ToolDefinition> = {
  name: "any",
  title: "string",
  description: "string",
  inputSchema: "any",
  outputSchema: "any",
  annotations: "object",
  idempotent: "boolean",
  run: "any",
};
const RESULT_KEYS = new Set(["output", "isError", "metadata", "data", "files", "pause"]);

function isResult(value: unknown): value is ToolResult {
  if (!isObject(value) || typeof value.output !== "string" || typeof value.isError !== "boolean") return false;
  return Object.keys(value).every((key) => RESULT_KEYS.has(key));
}

const reply: ToolContext["reply"] = ({ text = "", data, files = [] }) =>
  replyResult({ text, data, files, metadata: {} });

const fail: ToolContext["fail"] = (message) => ({
  output: message,
  isError: true,
  metadata: { code: "failed", outcome: "answered" },
});

const ask: ToolContext["ask"] = (prompt, { schema, state } = {}) => {
  const json = schema && adaptSchema(schema, "input", "The schema of a question").json;
  return pausedResult(defined({ kind: "question", prompt, schema: json, state: jsonForm(state) }));
};

function contextFor(options: ExecuteOptions): ToolContext {
  return {
    // A signal is costly to make, and most tools never ask for it.
    get signal() {
      return options.scope ? options.scope.signal : (options.signal ?? scopeOf(options).signal);
    },
    caller: options.caller,
    taskId: options.taskId,
    resumed: options.resume?.answer === undefined ? undefined : options.resume,
    progress: (report) => options.onProgress?.(typeof report === "string" ? { message: report } : report),
    ask,
    reply,
    fail,
  };
}

/** What a tool's own code threw. How far it had come is unknown, whatever the error says of itself. */
export function thrownResult(error: unknown): ToolResult<never> {
  const said =
    typeof error === "object" && error ? (asText(asObject(error).message) ?? "The tool failed.") : String(error);
  const output = `${said}\nThe call may have taken effect.`;
  return { output, isError: true, metadata: { code: "failed", outcome: "unknown", thrown: true } };
}

async function checkedResult(returned: unknown, output: AdaptedSchema, name: string): Promise<ToolResult> {
  const given = isResult(returned) ? returned : undefined;
  const parsed = await output.parse(given ? given.data : returned);
  if (parsed.problem !== undefined) {
    const said = `${name} ran, but its result does not fit its output schema. ${parsed.problem}`;
    return { output: said, isError: true, metadata: { code: "invalid-output", outcome: "answered" } };
  }
  const data = parsed.value;
  // The schema may have stripped keys, so text that was made from the data is made again.
  const text = given?.output.replace(stringifyJson(given.data), "").trimEnd() ?? (typeof data === "string" ? data : "");
  return { ...given, ...reply({ text, data, files: given?.files }), metadata: given?.metadata ?? {} };
}

function plainResult(returned: unknown): ToolResult {
  if (typeof returned === "string") return reply({ text: returned, data: jsonInText(returned) });
  if (isResult(returned)) return { ...returned, metadata: returned.metadata ?? {} };
  if (returned instanceof Error) return thrownResult(returned);
  // JSON would turn these into an empty object, a list of numbers or nothing, and the model would never know.
  const kind = Object.prototype.toString.call(returned).slice("[object ".length, -1);
  if (!/^(Map|Set|Response|Blob|ReadableStream|ArrayBuffer|Uint8Array|.*Generator|.*Function)$/.test(kind)) {
    return reply({ data: returned });
  }
  const output = `The tool ran, but returned a ${kind}. It must return text, JSON data, or files through reply().`;
  return { output, isError: true, metadata: { code: "invalid-output", outcome: "answered" } };
}

/**
 * Makes a tool of a function. `run` gets arguments that have been checked, typed by the schema.
 *
 * @example
 * const add = defineTool({
 *   name: "add",
 *   description: "Adds two numbers.",
 *   inputSchema: z.object({ a: z.number(), b: z.number() }),
 *   run: ({ a, b }) => a + b,
 * });
 */
export function defineTool<
  const Input extends Schema | undefined = undefined,
  const Output extends Schema | undefined = undefined,
>(definition: ToolDefinition<Input, Output>): Tool<InferInput<Input, Record<string, unknown>>, Infer<Output>> {
  checkOptions(definition, OPTIONS, "defineTool()");
  const { name, description = "", title, annotations, idempotent, inputSchema, outputSchema } = definition;
  checkToolName(name);
  if (typeof definition.run !== "function") throw new ConfigError("usage", `The tool ${name} needs a "run" function.`);
  const input = adaptSchema(inputSchema ?? { type: "object", properties: {} }, "input", `The inputSchema of ${name}`);
  const output = outputSchema && adaptSchema(outputSchema, "output", `The outputSchema of ${name}`);
  const tool: Tool = {
    name,
    description,
    inputSchema: input.json,
    ...defined({ outputSchema: output?.json, title, annotations, idempotent }),
    source: "native",
    async execute(args, options = {}) {
      try {
        const checking = input.parse(args ?? {});
        const parsed = checking instanceof Promise ? await checking : checking;
        if (parsed.problem !== undefined) return invalidArguments(tool, parsed.problem);
        const returned = await (definition as ToolDefinition<unknown, unknown>).run(
          parsed.value as Record<string, unknown>,
          contextFor(options),
        );
        const failed = isResult(returned) && returned.isError;
        return output && !failed ? await checkedResult(returned, output, name) : plainResult(returned);
      } catch (error) {
        return thrownResult(error);
      }
    },
  };
  (tool.execute as CheckingExecute).checkedInput = input;
  return tool as Tool<InferInput<Input, Record<string, unknown>>, Infer<Output>>;
}
