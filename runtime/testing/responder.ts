import { fromBase64, toBase64 } from "#platform";
import type { Subscriber } from "../client/connection.js";
import type { Contract, Operation } from "../client/contract.js";
import { failureKey } from "../client/http-binding.js";
import { memberOf } from "../client/names.js";
import { AbortError, ConfigError, ToolnexusError, ValidationError } from "../core/errors.js";
import { asObject, isObject, type JsonObject, type JsonSchema, jsonForm, tryJson } from "../core/json.js";
import { jsonInText } from "../core/json-in-text.js";
import { suggestion } from "../core/options.js";
import type { Pause } from "../core/pause.js";
import type { FileData } from "../core/reply.js";
import { messageOf, oneLine } from "../core/text.js";
import { mediaKind } from "../http/media.js";
import { inputText } from "../protocols/a2a/message.js";
import { PROTOCOLS } from "../protocols/registry.js";
import { sample } from "../schema/sample/sample.js";
import { type Check, createCheck } from "../schema/validate.js";
import { standalone } from "../schema/walk.js";
import { wrapText } from "../schema/wrapper.js";
import { mapFiles } from "./http-files.js";
import type { MockCall, MockContext, MockEnding, MockHandler, MockHttp } from "./types.js";

/** How a handler ended, in terms that every protocol can put on its wire. */
export interface Answer extends MockHttp {
  text: string;
  data?: unknown;
  /** The items of a stream, in place of `data`. */
  items?: Iterable<unknown> | AsyncIterable<unknown>;
  files: FileData[];
  failed?: boolean;
  /** With `failed`, what the handler threw. */
  thrown?: unknown;
  pause?: Pause;
}

/** What the protocol gives a handler's context. Where it leaves `write` out, text is gathered for the reply. */
export type Surroundings = {
  scope: Pick<MockContext, "signal">;
  /** The caller asks for the operation's stream. */
  streams?: boolean;
} & Partial<Pick<MockContext, "files" | "contentType" | "contextId" | "resumed" | "progress" | "write">>;

const ANSWER = Symbol("answer");

function ending(answer: Partial<Answer>): MockEnding {
  return { [ANSWER]: answer } as unknown as MockEnding;
}

const ENDINGS: Pick<MockContext, "ask" | "reply" | "fail"> = {
  ask: (prompt, { schema, state } = {}) =>
    ending({ pause: { kind: "question", prompt, ...(schema !== undefined && { schema }), state: jsonForm(state) } }),
  reply: (content) => ending(content as Partial<Answer>),
  fail: (text, options) => ending({ ...options, text, failed: true }),
};

function contextOf(around: Surroundings, written: string[]): MockContext {
  const { files = [], contextId, resumed, progress = () => {}, write = (text) => written.push(text) } = around;
  return {
    ...ENDINGS,
    files,
    contentType: around.contentType,
    contextId,
    resumed,
    progress,
    write,
    // A signal is costly to make, and most handlers never ask for it.
    get signal() {
      return around.scope.signal;
    },
  };
}

/** A generator, or another source of items that come one by one. */
function isItemSource(value: unknown): value is Answer["items"] & object {
  return isObject(value) && (Symbol.asyncIterator in value || (Symbol.iterator in value && "next" in value));
}

/** The error that a caller in this process gets. One of ours that a handler threw is passed on as it is. */
export function scriptedError(error: unknown, thrown: unknown): unknown {
  if (thrown instanceof ToolnexusError) return thrown;
  return thrown === undefined ? error : Object.assign(error as Error, { cause: thrown });
}

/** What a mock does on every protocol, in process and on a port: check the input, record it, and answer. */
export class Responder {
  readonly contract: Contract;
  /** The resources that have a handler under their URI, or that the contract records. */
  readonly resourceUris: string[];
  readonly #subscribers = new Map<Subscriber, string>();
  readonly #handlers: Map<string, MockHandler | undefined>;
  readonly #record: (call: MockCall) => void;
  readonly #checks = new Map<unknown, Check>();
  readonly #samples = new Map<JsonSchema, unknown>();

  constructor(contract: Contract, handlers: unknown, record: (call: MockCall) => void) {
    if (!Array.isArray(asObject(contract).operations)) {
      throw new ConfigError("usage", "A mock needs a contract: the `contract` that a generated module exports.");
    }
    if (!isObject(handlers)) throw new ConfigError("usage", "A mock's handlers must be an object, by method name.");
    const methods = contract.operations
      .map(({ method }) => method)
      .concat(PROTOCOLS[contract.protocol].sendsMessages ? "$send" : []);
    const { prompts = [], resourceTemplates = [], protocol } = contract;
    const handled =
      protocol === "mcp" ? Object.keys(asObject(handlers.$resources)).filter((key) => key.includes(":")) : [];
    this.resourceUris = [...new Set([...(contract.resources ?? []), ...handled])];
    methods.push(
      ...[...prompts, ...resourceTemplates].map(memberOf),
      ...this.resourceUris.map((uri) => `$resources.${uri}`),
    );
    if (protocol === "mcp") methods.push("$complete");
    const known = new Set(methods);
    const entries = Object.entries(handlers).flatMap(([name, given]): [string, unknown][] =>
      (name === "$prompts" || name === "$resources") && isObject(given)
        ? Object.entries(given).map(([member, handler]) => [`${name}.${member}`, handler])
        : [[name, given]],
    );
    for (const [name, handler] of entries) {
      if (!known.has(name)) {
        throw new ConfigError(
          "usage",
          `${contract.name} has no method "${oneLine(name)}".${suggestion(name, methods)}`,
        );
      }
      if (handler !== undefined && typeof handler !== "function") {
        throw new ConfigError("usage", `The handler of ${name} must be a function, such as () => value.`);
      }
    }
    this.contract = contract;
    this.#handlers = new Map(entries as [string, MockHandler][]);
    this.#record = record;
  }

  /** Tells `subscriber` of each change to the resource, as long as it lives. */
  follow(uri: string, subscriber: Subscriber): void {
    this.#subscribers.set(subscriber, uri);
    subscriber.life.onAbort(() => this.#subscribers.delete(subscriber));
  }

  /** Announces a change to a resource. */
  resourceUpdated(uri: string): void {
    for (const [{ onUpdate }, followed] of this.#subscribers) if (followed === uri) onUpdate(uri);
  }

  /** Ends every subscription. */
  close(): void {
    for (const { life } of this.#subscribers.keys()) life.abort(new AbortError("closed", "The mock is closed."));
  }

  /** Whether the method has a handler. */
  handles(method: string): boolean {
    return this.#handlers.get(method) !== undefined;
  }

  /** The input as a peer would get it. Throws a `ValidationError` where it does not fit the operation's schema. */
  accept(operation: Operation | undefined, given: unknown): unknown {
    if (operation?.input === undefined && PROTOCOLS[this.contract.protocol].sendsMessages)
      return { task: inputText(given) };
    const encode = (file: JsonObject) =>
      ArrayBuffer.isView(file.bytes) ? { ...file, bytes: toBase64(file.bytes as Uint8Array) } : file;
    const input = jsonForm(mapFiles(operation, given === undefined ? {} : given, encode));
    const problem = this.#check(operation?.input)(input);
    if (problem === undefined)
      return mapFiles(operation, input, (file) => ({ ...file, bytes: fromBase64(file.bytes as string) }));
    const label = `${this.contract.name}.${operation?.method}()`;
    throw new ValidationError("invalid-input", `The input of ${label} does not fit its schema. ${problem}`);
  }

  /** Records an input that `accept` gave, and answers it. */
  async answer(operation: Operation | undefined, input: unknown, around: Surroundings): Promise<Answer> {
    const method = operation ? memberOf(operation) : "$send";
    const { files = [], resumed } = around;
    const facts = { ...(files.length > 0 && { files }), ...(resumed && { answer: resumed.answer }) };
    // A copy, so that a handler which changes its input does not change the record.
    this.#record({ method, input: structuredClone(input), ...facts });
    const handler = this.#handlers.get(method);
    const stream = operation?.http?.stream;
    if (!handler && stream && around.streams)
      return { text: "", files: [], items: [this.#sampleOf(stream.item ?? { type: "object" })] };
    if (!handler) return { text: "", files: [], ...this.#sample(operation) };
    const written: string[] = [];
    try {
      const returned = await handler(input, contextOf(around, written));
      if (typeof returned === "string") return { text: returned, data: this.#dataOf(operation, returned), files: [] };
      if (operation?.http && isItemSource(returned)) return { text: "", files: [], items: returned };
      const ending = returned as { [ANSWER]?: Partial<Answer> } | null | undefined;
      const given = ending?.[ANSWER] ?? { data: returned };
      const data =
        given.failed && given.data === undefined ? this.#failureData(operation, given) : jsonForm(given.data);
      const answer = { ...given, text: given.text ?? written.join(""), data, files: given.files ?? [] };
      const isList = stream && Array.isArray(data) && !given.failed;
      const isItems = isList && (around.streams || this.#check(operation.output ?? false)(data) !== undefined);
      return isItems ? { ...answer, items: data } : answer;
    } catch (thrown) {
      const text = messageOf(thrown);
      return { text, data: this.#failureData(operation, { text }), files: [], failed: true, thrown };
    }
  }

  /** Where an output is promised, a handler's text stands for it: as it is, or as JSON. */
  #dataOf(operation: Operation | undefined, text: string): unknown {
    if (operation?.output === undefined) return undefined;
    return this.#check(operation.output)(text) === undefined
      ? text
      : (wrapText(operation.output, text) ?? jsonInText(text) ?? tryJson(text));
  }

  /** The body of a failure that was given none: a sample, where `{ message }` is not of the status's type. */
  #failureData(operation: Operation | undefined, { text, status = 500 }: Partial<Answer>): unknown {
    const schema = operation?.http?.errors?.[failureKey(operation.http, status) ?? ""];
    if (schema === undefined || this.#check(schema)({ message: text }) === undefined) return undefined;
    const data = this.#sampleOf(schema);
    const worded = { ...asObject(data), message: text };
    return this.#check(schema)(worded) === undefined ? worded : data;
  }

  #sampleOf(schema: JsonSchema): unknown {
    if (!this.#samples.has(schema)) this.#samples.set(schema, sample(standalone(schema, this.contract.$defs)));
    return structuredClone(this.#samples.get(schema));
  }

  #check(schema: Operation["input"] = true): Check {
    const check = this.#checks.get(schema) ?? createCheck(standalone(schema, this.contract.$defs));
    this.#checks.set(schema, check);
    return check;
  }

  #sample(operation: Operation | undefined): Partial<Answer> {
    const text = `A sample reply from ${operation?.name ?? this.contract.name}.`;
    if (operation?.output === undefined) {
      const { download, accept = "" } = operation?.http ?? {};
      if (download) return { files: [{ name: "sample", bytes: new TextEncoder().encode(text) }] };
      return operation?.http ? { data: mediaKind(accept) === "json" ? {} : undefined } : { text };
    }
    const data = this.#sampleOf(operation.output);
    if (data !== undefined) return { data };
    return {
      failed: true,
      text: `No sample fits the output schema of ${operation.method}(). Give the mock a handler for it.`,
    };
  }
}
