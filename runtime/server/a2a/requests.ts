// Checks the parameters of requests. The decoder that the client shares takes whatever a peer may have meant; a server
// refuses what the protocol does not allow, since a guess would start a task that nobody asked for.
import * as z from "zod/mini";
import type { TaskState } from "../../client/task-state.js";
import { asObject, isObject, type JsonObject } from "../../core/json.js";
import { oneLine } from "../../core/text.js";
import { decodeMessage, decodeState } from "../../protocols/a2a/decode.js";
import { type Dialect, HYBRID, V1 } from "../../protocols/a2a/dialects.js";
import type { Message } from "../../protocols/a2a/model.js";
import type { TaskQuery } from "../../tasks/service.js";
import { HttpRefusal } from "../http/refusal.js";

const MAX_ID = 1024;
const MAX_PARTS = 10_000;
const DEFAULT_PAGE = 50;
const NOT_BASE64 = /[^\w+/=\r\n-]/;

/** Protocol buffers' JSON allows each key in snake_case too, and null for one that is absent. */
function camelCased(value: unknown): unknown {
  if (!isObject(value)) return value;
  for (const key in value) {
    if (!key.includes("_") && value[key] !== null) continue;
    const entries = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(
      entries.map(([name, item]) => [name.replace(/_([a-z])/g, (_, c) => c.toUpperCase()), item]),
    );
  }
  return value;
}

function defineShapes() {
  const object = <Shape extends z.core.$ZodLooseShape>(shape: Shape) => z.object(shape, "must be an object");
  const text = z.string("must be a string");
  const short = text.check(z.maxLength(MAX_ID, `may have ${MAX_ID} characters at most`));
  const id = short.check(z.minLength(1, "must not be empty"));
  const flag = z.optional(z.boolean("must be true or false"));
  const texts = z.optional(z.array(text, "must be a list"));
  const metadata = z.optional(z.custom<JsonObject>(isObject, "must be an object"));
  // A query string, and protocol buffers' JSON, write a number as a string.
  const whole = (min: number, max: number) => {
    const rule = `must be a whole number from ${min} to ${max}`;
    const number = z.transform((value) => (typeof value === "string" && value !== "" ? Number(value) : value));
    return z.optional(z.pipe(number, z.int(rule).check(z.gte(min, rule), z.lte(max, rule))));
  };
  const historyLength = whole(0, 2 ** 31 - 1);
  const role = z.literal(["ROLE_USER", "user", 1, "ROLE_AGENT", "agent", 2], "must be the user's or the agent's");
  const message = {
    parts: z
      .custom<unknown[]>(Array.isArray, "must be a list")
      .check(z.refine((parts) => parts.length > 0 && parts.length <= MAX_PARTS, `must have 1 to ${MAX_PARTS} parts`)),
    contextId: z.optional(short),
    taskId: z.optional(short),
    metadata,
    extensions: texts,
    referenceTaskIds: texts,
  };
  return {
    message: object({ ...message, messageId: id, role }),
    hybridMessage: object({ ...message, messageId: z.optional(short), role: z.optional(role) }),
    configuration: object({ blocking: flag, returnImmediately: flag, historyLength, acceptedOutputModes: texts }),
    task: object({ id, historyLength }),
    list: object({
      contextId: z.optional(short),
      status: z.optional(text),
      pageSize: whole(1, 100),
      pageToken: z.optional(text),
      historyLength,
      statusTimestampAfter: z.optional(z.iso.datetime({ offset: true, error: "must be an ISO 8601 time" })),
      includeArtifacts: z.optional(z.literal([true, false, "true", "false"], "must be true or false")),
    }),
  };
}

let cached: ReturnType<typeof defineShapes> | undefined;

function shapes(): ReturnType<typeof defineShapes> {
  cached ??= defineShapes();
  return cached;
}

/** The refusal of one parameter. */
export const invalid = (where: string, why: string) => new HttpRefusal("INVALID_PARAMS", `"${where}" ${why}.`);

function checked<Shape extends z.ZodMiniType>(shape: Shape, value: unknown, where: string): z.output<Shape> {
  const result = shape.safeParse(camelCased(value));
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues as [z.core.$ZodIssue];
  throw invalid([where, ...path].join("."), message);
}

/** What is wrong with a part, where the decoder would drop some of it or find nothing in it. */
function partFault(part: unknown): string | undefined {
  if (!isObject(part)) return "must be an object";
  const file = isObject(part.file) ? part.file : part;
  const raw = file.raw ?? file.bytes ?? undefined;
  const url = file.url ?? file.uri ?? undefined;
  const data = part.data ?? undefined;
  // Some encoders write an empty text into every part.
  const text = part.text === "" && (raw ?? url ?? data) ? undefined : (part.text ?? undefined);
  const strings = [text, raw, url].filter((value) => value !== undefined);
  if (strings.some((value) => typeof value !== "string")) return "must have strings for text, bytes and URL";
  if (strings.length === 0 ? part.data === undefined : strings.length > 1 || data !== undefined) {
    return "must have one of text, data, a file's bytes and a file's URL";
  }
  if (typeof raw === "string" && NOT_BASE64.test(raw)) return "has bytes that are not base64";
  return typeof url === "string" && !URL.canParse(url) ? "has a URL that is not valid" : undefined;
}

/** The parameters of a send. */
export function readSend(
  params: JsonObject,
  dialect: Dialect,
): { message: Message; wait: boolean; historyLength?: number | undefined; push?: unknown } {
  const fields = checked(dialect === HYBRID ? shapes().hybridMessage : shapes().message, params.message, "message");
  fields.parts.forEach((part, i) => {
    const fault = partFault(part);
    if (fault) throw invalid(`message.parts.${i}`, fault);
  });
  const message = decodeMessage(fields);
  if (fields.role === undefined) message.role = "user";
  const { skillId } = asObject(params.metadata);
  if (skillId !== undefined) message.metadata = { skillId, ...message.metadata };
  const given = camelCased(params.configuration ?? undefined);
  if (given === undefined) return { message, wait: dialect !== HYBRID };
  const { blocking, returnImmediately, historyLength } = checked(shapes().configuration, given, "configuration");
  const push = asObject(given).taskPushNotificationConfig ?? asObject(given).pushNotificationConfig;
  const said =
    returnImmediately === undefined || (dialect !== V1 && blocking !== undefined) ? blocking : !returnImmediately;
  return { message, wait: said ?? dialect !== HYBRID, historyLength, push };
}

/** The parameters of a get, a cancel or a subscribe. */
export function readTaskRef(params: JsonObject): { id: string; historyLength?: number | undefined } {
  return checked(shapes().task, params, "params");
}

function readState(name: string | undefined): TaskState | undefined {
  try {
    const state = decodeState(name || undefined);
    return state === "unknown" ? undefined : state;
  } catch {
    throw invalid("params.status", `is "${oneLine(name ?? "", 40)}", which is not a task state`);
  }
}

/** The parameters of a list. */
export function readList(params: JsonObject): {
  query: TaskQuery;
  historyLength: number | undefined;
  artifacts: boolean;
} {
  const fields = checked(shapes().list, params, "params");
  const query = {
    contextId: fields.contextId || undefined,
    state: readState(fields.status),
    after: fields.statusTimestampAfter === undefined ? undefined : Date.parse(fields.statusTimestampAfter),
    pageSize: fields.pageSize ?? DEFAULT_PAGE,
    pageToken: fields.pageToken || undefined,
  };
  return { query, historyLength: fields.historyLength, artifacts: String(fields.includeArtifacts) === "true" };
}
