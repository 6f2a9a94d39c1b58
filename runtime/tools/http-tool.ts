import { checkNames } from "../config/filter.js";
import { ConfigError, ToolnexusError, ValidationError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { asObject, defined, type JsonObject, stringifyJson } from "../core/json.js";
import { jsonInText } from "../core/json-in-text.js";
import { DEFAULT_TIMEOUT } from "../core/limits.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import { Scope } from "../core/scope.js";
import { Secrets } from "../core/secrets.js";
import { percentEncode } from "../core/text.js";
import type { Caller, Tool, ToolResult } from "../core/tool.js";
import { errorResult, replyResult } from "../core/tool-result.js";
import { USER_AGENT } from "../core/version.js";
import { HttpClient, type HttpOptions, userUrl } from "../http/client.js";
import { readPlainReply } from "../protocols/openapi/reply.js";
import { formPairs } from "../protocols/openapi/styles.js";
import type { Infer, InferInput, Schema } from "../schema/adapt.js";
import { defineTool } from "./define-tool.js";

/** Names of arguments, or keys with their values, in whose text `{id}` and `${VAR}` work too. */
type Fields = readonly string[] | Record<string, string | number | boolean>;

/** What `httpTool` takes. An argument that neither `url` nor `query` uses goes in the body, or for a GET in the query. */
export interface HttpToolDefinition<Input = undefined, Output = undefined>
  extends HttpOptions,
    Pick<Tool, "name" | "title" | "description" | "annotations"> {
  /** Default: `GET`. */
  method?: string | undefined;
  /** `{id}` after the host stands for that argument. `${VAR}` expands at each call. */
  url: string;
  /** What goes in the query, or a function that gives its keys and values. */
  query?: Fields | ((args: Infer<Input, Record<string, unknown>>) => Record<string, unknown>) | undefined;
  /** How the other arguments are sent (default: `json`), the JSON's fields, or a function that gives JSON or text. */
  body?: "json" | "form" | Fields | ((args: Infer<Input, Record<string, unknown>>) => unknown) | undefined;
  /** Default: each `{id}` as a string. */
  inputSchema?: Input;
  /** The reply's JSON is checked against it. */
  outputSchema?: Output;
  /** The most that one call may take, in milliseconds. Default: 300000. */
  timeout?: number | undefined;
}

type Definition = HttpToolDefinition<Schema | undefined, Schema | undefined> & { secrets: Secrets };

const OPTIONS: OptionTable<HttpToolDefinition> = {
  name: "any",
  title: "string",
  description: "string",
  annotations: "object",
  inputSchema: "any",
  outputSchema: "any",
  method: "any",
  url: "any",
  query: "any",
  body: "any",
  timeout: "positive",
  headers: "peerHeaders",
  auth: "function",
  allowOrigins: "list",
  fetch: "function",
};
const PLACEHOLDER = /(?<!\$)\{([\w.-]+)\}/;
const NO_BODY = /^(GET|HEAD|DELETE|OPTIONS)$/;
const SAFE = /^(GET|HEAD|OPTIONS)$/;

const placeholders = (template: string) => template.split(PLACEHOLDER).filter((_, i) => i % 2 === 1);

/** The URL with its arguments, which are escaped and so hold no variable. `userUrl` expands the rest. */
const withArguments = (template: string, argument: (key: string) => string) =>
  template.replace(new RegExp(PLACEHOLDER, "g"), (_, key: string) => argument(key));

/** The user's text expands, and an argument never does. */
function fill(template: string, where: string, secrets: Secrets, argument: (key: string) => string): string {
  return template
    .split(PLACEHOLDER)
    .map((piece, i) => (i % 2 === 0 ? expand(piece, where, secrets) : argument(piece)))
    .join("");
}

const textOf = (value: unknown) => (typeof value === "object" ? stringifyJson(value) : String(value));

function targetUrl({ name, url: template, secrets }: Definition, args: JsonObject): URL {
  const where = `the url of ${name}`;
  const url = userUrl(
    withArguments(template, (key) => {
      const text = percentEncode(textOf(args[key] ?? ""));
      // Such a segment would be read as a step to another resource.
      if (/^\.{0,2}$/.test(text)) throw new ValidationError("invalid-input", `"${key}" cannot be empty, "." or "..".`);
      return text;
    }),
    where,
  );
  const [first, second] = ["1", "2"].map(
    (text) =>
      userUrl(
        withArguments(template, () => text),
        where,
        secrets,
      ).origin,
  );
  if (first === second) return url;
  throw new ConfigError("usage", `An argument cannot choose the host in ${where}: write {…} only after it.`);
}

function pairsOf(fields: Definition["query"], args: JsonObject, where: string, secrets: Secrets): [string, unknown][] {
  if (typeof fields === "function") return Object.entries(asObject(fields(args)));
  if (Array.isArray(fields)) return fields.map((key) => [key, args[key]]);
  return Object.entries(fields ?? {}).map(([key, template]) => {
    if (typeof template !== "string") return [key, template];
    const keys = placeholders(template);
    if (keys.some((used) => args[used] === undefined)) return [key, undefined];
    if (template === `{${keys[0]}}`) return [key, args[keys[0] as string]];
    return [key, fill(template, where, secrets, (used) => textOf(args[used]))];
  });
}

function form(pairs: [string, unknown][]): string {
  const given = pairs.filter(([, value]) => value !== undefined);
  const style = (value: unknown) => (value === asObject(value) ? { mediaType: "application/json" } : {});
  return given.flatMap(([key, value]) => formPairs(key, value, style(value)).map((pair) => pair.join("="))).join("&");
}

function keysIn(fields: Definition["body"]): string[] {
  if (typeof fields !== "object") return [];
  return Array.isArray(fields) ? fields : Object.values(fields).flatMap((value) => placeholders(String(value)));
}

/** The arguments that the definition gives a place. */
function placedKeys({ url, query, body }: Definition): string[] {
  return [...new Set([...placeholders(url), ...keysIn(query), ...keysIn(body)])];
}

function payload(
  { name, body, secrets }: Definition,
  args: JsonObject,
  rest: [string, unknown][],
): [type: string, text: string] {
  if (body === "form") return ["application/x-www-form-urlencoded", form(rest)];
  const pairs = typeof body === "object" ? pairsOf(body, args, `the body of ${name}`, secrets) : rest;
  const value = typeof body === "function" ? body(args) : Object.fromEntries(pairs);
  return typeof value === "string" ? ["text/plain; charset=utf-8", value] : ["application/json", stringifyJson(value)];
}

async function send(
  definition: Definition,
  method: string,
  args: JsonObject,
  scope: Scope,
  caller: Caller | undefined,
): Promise<ToolResult> {
  const url = targetUrl(definition, args);
  const placed = placedKeys(definition);
  const rest = Object.entries(args).filter(([key]) => !placed.includes(key));
  const hasBody = definition.body !== undefined || !NO_BODY.test(method);
  const pairs = pairsOf(definition.query, args, `the query of ${definition.name}`, definition.secrets);
  // An argument must not take the place of a key that the tool's author has fixed.
  const loose =
    hasBody || typeof definition.query === "function"
      ? []
      : rest.filter(([key]) => !url.searchParams.has(key) && !pairs.some(([own]) => own === key));
  url.search = [url.search.slice(1), form([...pairs, ...loose])].filter(Boolean).join("&");
  const [type, body] = hasBody ? payload(definition, args, rest) : [];
  const headers = defined({ "user-agent": USER_AGENT, "content-type": type as string });
  const response = await new HttpClient(url, { ...definition, query: undefined }).request({
    url,
    method,
    headers,
    body,
    scope,
    caller,
  });
  const reply = await readPlainReply(response, method);
  // The reply's headers may hold cookies, and results are stored and shown.
  const result = replyResult({
    ...reply,
    data: reply.data === reply.text ? (jsonInText(reply.text) ?? reply.data) : reply.data,
    text: reply.data === undefined || reply.data === reply.text ? reply.text : "",
  });
  return { ...result, metadata: { status: response.status } };
}

function checkDefinition(definition: Definition, method: string): void {
  const { name, url, query, body } = definition;
  const fault = (what: string) => new ConfigError("usage", `The tool ${name} ${what}.`);
  if (typeof url !== "string" || !/^(https?:\/\/[^/?#{]|\$\{)/i.test(url)) throw fault('needs an http or https "url"');
  if (!/^[A-Z]+$/.test(method)) throw fault('needs a "method" such as "GET" or "POST"');
  const isFields = (given: unknown) =>
    given === undefined ||
    typeof given === "function" ||
    (given instanceof Object && Object.values(given).every((value) => /^(string|number|boolean)$/.test(typeof value)));
  const forms = "a list of arguments, an object of plain values, or a function";
  if (!isFields(query)) throw fault(`takes ${forms} as its "query"`);
  if (!isFields(body) && body !== "json" && body !== "form")
    throw fault(`takes "json", "form", ${forms} as its "body"`);
  if (body !== undefined && SAFE.test(method)) throw fault(`cannot send a "body" with ${method}`);
}

/**
 * Makes a tool of one REST endpoint.
 *
 * @example
 * httpTool({
 *   name: "get_order",
 *   description: "Looks up an order.",
 *   url: "https://shop.example/orders/{id}",
 *   headers: { Authorization: "Bearer ${SHOP_TOKEN}" },
 * });
 */
export function httpTool<
  const Input extends Schema | undefined = undefined,
  const Output extends Schema | undefined = undefined,
>(given: HttpToolDefinition<Input, Output>): Tool<InferInput<Input, Record<string, unknown>>, Infer<Output>> {
  checkOptions(given, OPTIONS, "httpTool()");
  const secrets = new Secrets();
  const definition = { ...given, secrets } as Definition;
  const { name, title, description, annotations, outputSchema, url, timeout = DEFAULT_TIMEOUT } = definition;
  const method = String(definition.method ?? "GET").toUpperCase();
  checkDefinition(definition, method);
  const placed = placedKeys(definition);
  const properties = Object.fromEntries(placed.map((key) => [key, { type: "string" }]));
  const tool = defineTool({
    ...defined({ name, title, description, outputSchema }),
    inputSchema: definition.inputSchema ?? { type: "object", properties, required: [...new Set(placeholders(url))] },
    annotations: annotations ?? (SAFE.test(method) ? { readOnlyHint: true } : undefined),
    idempotent: SAFE.test(method) || undefined,
    async run(args, { signal, caller }) {
      const scope = new Scope(signal).deadline(timeout, name);
      try {
        return await send(definition, method, args as JsonObject, scope, caller);
      } catch (error) {
        if (!(error instanceof ToolnexusError)) throw secrets.redactError(error);
        const result = errorResult(error, {}, secrets);
        const { headers: _, ...metadata } = result.metadata;
        return { ...result, metadata };
      } finally {
        scope.close();
      }
    },
  });
  const declared = Object.keys(asObject(tool.inputSchema.properties));
  if (declared.length > 0) checkNames(placed, declared, `the url or query of ${name}`);
  return { ...tool, source: "http", secrets } as Tool<InferInput<Input, Record<string, unknown>>, Infer<Output>>;
}
