import { isNode } from "#platform";
import { AbortError, ConfigError, TimeoutError, type ToolnexusError, ValidationError } from "../core/errors.js";
import { isRounded, someScalar } from "../core/json.js";
import { DEFAULT_TIMEOUT } from "../core/limits.js";
import { Log } from "../core/log.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import { type Pause, toPending } from "../core/pause.js";
import type { Reply } from "../core/reply.js";
import { Scope } from "../core/scope.js";
import type { Secrets } from "../core/secrets.js";
import { messageOf, oneLine } from "../core/text.js";
import { traced } from "../core/trace.js";
import { noteCallHeaders } from "../http/client.js";
import type { Reading } from "../schema/reply-check.js";
import { standalone } from "../schema/walk.js";
import { saysNothing } from "../schema/wrapper.js";
import type { Call, CallResult, Connection, ConnectionOptions } from "./connection.js";
import type { Contract, Operation } from "./contract.js";
import { InputRequiredError } from "./input-required.js";
import { MismatchPolicy } from "./mismatches.js";
import { memberOf } from "./names.js";
import { findRecorder } from "./recording.js";
import type { CallOptions } from "./types.js";
import { readUntyped } from "./untyped.js";

/** A call before it has a scope of its own. `parent` stops it, as `options.signal` does. */
export type CallRequest = Omit<Call, "scope"> & { parent?: Scope | undefined };

const CALL_OPTIONS: OptionTable<CallOptions> = {
  signal: "any",
  timeout: "positive",
  headers: "headers",
  caller: "object",
  contextId: "string",
  files: "list",
  parts: "list",
  configuration: "object",
  push: "object",
  metadata: "object",
  contentType: "string",
  retries: "count",
  outputSchema: "any",
};
const ABANDON_MS = 1000;

let loaded: typeof import("./schema-checks.js") | undefined;

async function schemaChecks() {
  loaded ??= await import("./schema-checks.js");
  return loaded;
}

/** What calls to any peer have in common: time limits, questions, the output check and shutdown. */
export class PeerClient {
  readonly contract: Contract;
  readonly connection: Connection;
  readonly secrets: Secrets;
  readonly #options: ConnectionOptions;
  readonly #life = new Scope();
  readonly #mismatches: MismatchPolicy;
  readonly #recorder = isNode ? findRecorder() : undefined;

  constructor(contract: Contract, options: ConnectionOptions, connection: Connection) {
    this.contract = contract;
    this.connection = connection;
    this.secrets = options.secrets;
    this.#options = options;
    const log = options.log ?? new Log(undefined, options.secrets);
    this.#mismatches = new MismatchPolicy(contract, options.onMismatch, log);
  }

  /** Runs `work` under the call's time limits. */
  async timed<T>(request: CallRequest, work: (call: Call) => Promise<T>): Promise<T> {
    const { options } = request;
    this.#checkCall(options);
    const what = this.#label(request.operation);
    const scope = new Scope(this.#life, request.parent, options.signal)
      .deadline(options.timeout ?? this.#options.timeout ?? DEFAULT_TIMEOUT, what)
      .idleLimit(this.#options.idleTimeout, what);
    const call: Call = { scope, ...request };
    try {
      if (someScalar(request.input, isRounded)) await this.#checkIntegers(request);
      const asks = this.#asksForShape(request.operation);
      if (options.outputSchema !== undefined) {
        const { json } = await (await schemaChecks()).callSchema(options.outputSchema, asks);
        if (asks) call.wanted = json;
      } else if (asks && request.operation?.overlaid === "adds") {
        call.wanted = standalone(request.operation.output ?? true, this.contract.$defs);
      }
      scope.check();
      return await work(call);
    } catch (error) {
      // Many other calls may have come since this one's headers were noted.
      noteCallHeaders(options.headers, this.secrets);
      throw this.secrets.redactError(scope.reason ? stopped(scope.reason, call) : error);
    } finally {
      scope.close();
    }
  }

  /** Calls the peer, up to its reply or its next question. */
  step(request: CallRequest): Promise<CallResult> {
    return traced(
      () =>
        this.connection.descriptor.span(
          this.contract.name,
          oneLine(request.operation?.name ?? ""),
          request.operation?.mcp?.method,
        ),
      async () => {
        const result = await this.timed(request, (call) => this.connection.call(call));
        if (!result.pause && !result.checked) await this.checkOutput(request, result.reply);
        return result;
      },
    );
  }

  /** Calls the peer to the end, passing its questions to `waitFor`. */
  async run(first: CallRequest): Promise<Reply> {
    let request = first;
    let left = first.options.timeout ?? this.#options.timeout ?? DEFAULT_TIMEOUT;
    for (;;) {
      const started = performance.now();
      const { reply, pause } = await this.step(request).catch((error) => {
        // The answer was not sent, but the call that it belongs to was.
        if (request !== first && error?.outcome === "not-sent") error.outcome = "unknown";
        throw error;
      });
      if (!pause) return reply;
      left = Math.max(1, Math.round(left - (performance.now() - started)));
      const answer = await this.#ask(first, pause, reply);
      request = answering(first, pause, answer, { signal: first.options.signal, timeout: left });
    }
  }

  /** Finds a reply's `data`, and holds it to the call's `outputSchema` or else the operation's. */
  async checkOutput(request: CallRequest, reply: Reply): Promise<void> {
    const { outputSchema } = request.options;
    const written = outputSchema && (await (await schemaChecks()).callSchema(outputSchema, false));
    let found: Reading["mismatches"] = [];
    let code: "invalid-output" | "invalid-schema" = "invalid-output";
    // A learnt type drops a null at an optional key, and must not decide what is learnt next.
    let sent: unknown;
    const onSent = isNode && this.#recorder ? (data: unknown) => (sent = data) : undefined;
    try {
      if (!written && request.operation?.output === undefined) readUntyped(request.operation, reply);
      else found = await (await schemaChecks()).readOutput(this.contract, request.operation, written, reply, onSent);
    } catch (error) {
      found = [{ path: "", place: "", message: messageOf(error) }];
      code = "invalid-schema";
    }
    if (
      isNode &&
      this.#recorder &&
      request.operation &&
      !request.operation.mcp?.method &&
      !written &&
      !this.connection.isMock
    )
      this.#recorder.record(this.contract, this.#options, request.operation, request.input, sent ?? reply.data);
    // A model reads JSON, in which a long integer is a number like any other.
    if (request.forModel) found = found.filter(({ onlyLong }) => !onlyLong);
    if (found.length === 0) return;
    reply.mismatches = this.secrets.redactData(found.map(({ path, message }) => ({ path, message })));
    await this.#mismatches.apply(request, reply, found, code).catch((error) => {
      throw this.secrets.redactError(error);
    });
  }

  /** Stops watching every call, and closes the connection. */
  close(): Promise<void> {
    this.#life.abort(new AbortError("closed", `The client of ${this.contract.name} is closed.`));
    return this.connection.close();
  }

  async #ask(request: CallRequest, pause: Pause, reply: Reply): Promise<unknown> {
    const name = request.operation?.name ?? this.contract.name;
    const pending = toPending(pause, reply.taskId ?? crypto.randomUUID(), name, request.input, request.options.caller);
    const scope = new Scope(this.#life, request.parent, request.options.signal);
    let answer: unknown;
    try {
      answer = await scope.race(this.#options.waitFor?.(pending, scope));
    } catch (error) {
      if (!request.detached && scope.reason?.code !== "closed") await this.abandon(request, pause.state);
      throw scope.reason ? stopped(scope.reason, { sent: true, taskId: reply.taskId }) : error;
    } finally {
      scope.close();
    }
    if (answer !== undefined) return answer;
    const unanswered = new InputRequiredError(pending, reply, (input, options = {}) =>
      this.run({ ...answering(request, pause, answerOf(input, options), options), emit: undefined, parent: undefined }),
    );
    throw this.secrets.redactError(unanswered);
  }

  /** Gives up the call that paused with `state`. */
  async abandon(paused: CallRequest, state: unknown): Promise<void> {
    const { operation, input, session } = paused;
    const { headers, caller } = paused.options;
    const request = { operation, input, session, options: { headers, caller, timeout: ABANDON_MS } };
    await this.timed(request, async (call) => this.connection.abandon?.(state, call)).catch(() => {});
  }

  /** Whether the peer is an agent that promises no shape for this operation. */
  #asksForShape({ output, overlaid, learnt }: Partial<Operation> = {}): boolean {
    return this.connection.descriptor.sendsMessages && (saysNothing(output) || overlaid === "adds" || Boolean(learnt));
  }

  #checkCall(options: CallOptions): void {
    checkOptions(options, CALL_OPTIONS, "a call");
    if (options.signal && !options.signal.addEventListener) {
      throw new ConfigError("usage", '"signal" must be an AbortSignal.');
    }
    if (!this.connection.descriptor.sendsMessages && (options.contextId !== undefined || options.files?.length)) {
      throw new ConfigError("usage", `"contextId" and "files" are for A2A agents; ${this.contract.name} is not one.`);
    }
    if (!this.connection.descriptor.sendsMessages && (options.parts || options.configuration || options.push)) {
      throw new ConfigError(
        "usage",
        `"parts", "configuration" and "push" are for A2A agents; ${this.contract.name} is not one.`,
      );
    }
    if (this.contract.protocol !== "http" && (options.contentType ?? options.retries) !== undefined) {
      throw new ConfigError(
        "usage",
        `"contentType" and "retries" are for HTTP APIs; ${this.contract.name} is not one.`,
      );
    }
  }

  /** A number that has lost digits would name another record. */
  async #checkIntegers({ operation, input }: CallRequest): Promise<void> {
    const { lostDigits } = await schemaChecks();
    const problem = lostDigits(input, operation?.input ?? true, this.contract.$defs);
    if (problem === undefined) return;
    throw new ValidationError("invalid-input", `The input of ${this.#label(operation)} cannot be sent. ${problem}`);
  }

  #label(operation: Operation | undefined): string {
    return operation ? `${this.contract.name}.${memberOf(operation)}()` : this.contract.name;
  }
}

/** What `respond` answers with. No input is a yes, unless `parts` are the whole answer. */
export function answerOf(input: unknown, options: CallOptions | undefined): unknown {
  return input ?? (options?.parts?.length ? "" : true);
}

function answering(request: CallRequest, { state }: Pause, answer: unknown, options: CallOptions): CallRequest {
  const { headers, caller, outputSchema, metadata, configuration } = request.options;
  return {
    ...request,
    resume: { state, answer },
    options: { headers, caller, outputSchema, metadata, configuration, ...options },
  };
}

/** One reason can stop many calls, so each gets an error of its own, with its own outcome. */
function stopped(reason: ToolnexusError, { sent, taskId }: Pick<Call, "sent" | "taskId">): ToolnexusError {
  const details = { outcome: sent ? "unknown" : "not-sent", taskId, cause: reason.cause } as const;
  if (reason.code === "timeout") return new TimeoutError("timeout", reason.message, details);
  const code = reason.code === "closed" ? "closed" : "aborted";
  return new AbortError(code, reason.message, details);
}
