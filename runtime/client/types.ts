/// <reference lib="esnext.disposable" preserve="true" />

import type { WaitFor } from "../core/pause.js";
import type { FileData, Mismatch, Reply } from "../core/reply.js";
import type { Caller, LogEntry, Progress, Tool, ToolActivity } from "../core/tool.js";
import type { OnWire } from "../core/wire.js";
import type { HttpOptions } from "../http/client.js";
import type { Auth } from "../http/transport.js";
import type { Infer, Schema } from "../schema/adapt.js";
import type { CardKeys, CardVerifier } from "./card-keys.js";
import type { Contract, Operation } from "./contract.js";
import type { HttpMethod } from "./http-types.js";
import type { Root, Sampling, UntypedMcpMembers } from "./mcp-types.js";
import type { Part } from "./part.js";
import type { PeerClient } from "./peer-client.js";
import type { PushConfig } from "./push-types.js";
import type { TaskState } from "./task-state.js";

/** A user name and password for HTTP Basic. `${VAR}` expands in each. */
export interface BasicCredential {
  username: string;
  password: string;
}

/** What satisfies one security scheme: a key or token, a user and password, or a function such as `clientCredentials()`. */
export type Credential = string | BasicCredential | Auth;

/** What to do about a reply that does not fit its type. Unless that is to throw, the call resolves with the reply. */
export type OnMismatch =
  "throw" | "warn" | ((mismatches: Mismatch[], call: { peer: string; method: string; reply: Reply }) => unknown);

/** The options of a client. `Credentials` has a key for each security scheme that the peer declares. */
export interface ClientOptions<Credentials = Record<string, Credential | undefined>> extends HttpOptions {
  /** Another deployment of the peer, written as on the command line. Given but `undefined`, it is an error. */
  url?: string | undefined;
  /** The command that starts a stdio MCP server: the program and its arguments, as a list or as one line. */
  command?: string | readonly string[] | undefined;
  /** Where `command` runs. */
  cwd?: string | undefined;
  /** Variables for `command`, which otherwise gets a minimal environment. */
  env?: Record<string, string> | undefined;
  /** All callers use one session, or one process, of an MCP server. Default: each has its own. */
  shared?: boolean | undefined;
  /** The most callers that may have a session with an MCP server at once. Default: 1000, or 64 for a command. */
  maxSessions?: number | undefined;
  /** How many milliseconds a caller's session stays open with no call. Default: 900000. */
  sessionTimeout?: number | undefined;
  /** The folders that an MCP server may work in, or a function that gives them for a caller. */
  roots?:
    | readonly Root[]
    | ((context: { caller: Caller | undefined }) => readonly Root[] | Promise<readonly Root[]>)
    | undefined;
  /** Answers an MCP server's requests for a model's reply. Default: the server is told that there is none. */
  sampling?: Sampling | undefined;
  /** Which of an MCP server's requests a gateway passes on to the client whose call it is. Default: none. */
  relay?: readonly ("roots" | "sampling")[] | undefined;
  /** Takes an MCP server's log messages, and each line of its standard error. What it throws is ignored. */
  onLog?: ((entry: LogEntry) => unknown) | undefined;
  /** Credentials by the name of the security scheme that they satisfy. */
  credentials?: Credentials | undefined;
  /** The most that one call may take, in milliseconds. Default: 300000. */
  timeout?: number | undefined;
  /** The most that a call may go without progress, in milliseconds. Default: no limit. */
  idleTimeout?: number | undefined;
  /** How many times a request to an HTTP API is repeated after a passing failure, where that is safe. Default: 2. */
  retries?: number | undefined;
  /** The exact time between polls of an A2A task. Default: from 10 ms, backing off to 1000 ms. */
  pollEvery?: number | undefined;
  /** The one A2A dialect to speak. Default: what the card says, and the others where the agent refuses that. */
  dialect?: "1.0" | "0.3" | "hybrid" | undefined;
  /** The keys that you trust to sign an A2A agent's card. A card that none of them has signed is refused. */
  cardKeys?: CardKeys | CardVerifier | undefined;
  /** Answers the peer's questions. Without it, a question rejects the call with `InputRequiredError`. */
  waitFor?: WaitFor | undefined;
  /** Default: `"warn"` for OpenAPI documents and learnt types, and `"throw"` for all other schemas. */
  onMismatch?: OnMismatch | undefined;
  /** Is shown each request and response, and each line to and from a stdio server, without secrets. */
  onWire?: OnWire | undefined;
}

/** A part that a caller gives. It is sent in the agent's dialect. */
export interface MessagePart extends Part {
  /** A part may be written as in A2A 0.3 too, with `kind` and `file`. */
  kind?: string | undefined;
  file?: { bytes?: string; uri?: string; name?: string; mimeType?: string } | undefined;
}

/** The options of one call. */
export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** Replaces the client's `timeout`. */
  timeout?: number | undefined;
  /** Added to the client's headers. `${VAR}` does not expand here. */
  headers?: Record<string, string> | undefined;
  /** On whose behalf the call is. `auth` and `headers` functions are told, and an MCP server gives it a session. */
  caller?: Caller | undefined;
  /** The A2A conversation to go on in. */
  contextId?: string | undefined;
  /** Files to send to an A2A agent. */
  files?: readonly FileData[] | undefined;
  /** More parts for an A2A message. They follow the input, or stand alone where that is left out or empty. */
  parts?: readonly MessagePart[] | undefined;
  /** Fields for the `configuration` of an A2A request, sent as they are. */
  configuration?: Record<string, unknown> | undefined;
  /** A webhook that an A2A agent is to tell of the task's changes. With `submit`, nothing need wait for them. */
  push?: PushConfig | undefined;
  /** An A2A message's `metadata`, or an MCP request's `_meta`. */
  metadata?: Record<string, unknown> | undefined;
  /** The media type in which the body of an HTTP operation is sent. Default: the one that suits its value. */
  contentType?: string | undefined;
  /** Replaces the client's `retries`. */
  retries?: number | undefined;
  /** Types and checks the reply's `data`. An A2A agent that has no schema of its own is asked for this shape. */
  outputSchema?: Schema | undefined;
}

/** The options of a call whose `data` has the operation's own type. */
export interface PlainCallOptions extends CallOptions {
  outputSchema?: undefined;
}

/** The options of a call whose `data` has the type of `S`. */
export interface TypedCallOptions<S extends Schema> extends CallOptions {
  outputSchema: S;
}

/** The input of an A2A skill that has no schema. */
export type TextInput = string | { task: string };

/** What a peer reports while a call runs. */
export type PeerEvent =
  | { type: "status"; state: TaskState; text: string; taskId: string }
  | {
      type: "text";
      text: string;
      artifactId?: string | undefined;
      /** The text takes the place of what came before for this artifact, rather than adding to it. */
      replace?: boolean | undefined;
    }
  | {
      type: "artifact";
      /** The new piece: all of the artifact, or with `append` an addition to it. */
      artifact: { id: string; name?: string | undefined; text: string; data: unknown; files: FileData[] };
      append: boolean;
      lastChunk: boolean;
    }
  | ({ type: "progress" } & Progress)
  | ToolActivity;

/** What `stream` yields. The last event is `done`; a failure is thrown. */
export type CallEvent<Data = unknown> = PeerEvent | { type: "done"; reply: Reply<Data> };

/** Where an A2A task stands. */
export interface TaskReport {
  id: string;
  contextId?: string | undefined;
  state: TaskState;
  /** What the agent said with that state. */
  text: string;
}

/** The options of a handle's methods. A timeout or an abort only stops watching: the task goes on. */
export type WatchOptions = Pick<CallOptions, "signal" | "timeout" | "headers" | "caller">;

/** An A2A task that is watched from a distance. */
export interface TaskHandle<Data = unknown> {
  readonly id: string;
  status(options?: WatchOptions): Promise<TaskReport>;
  /** Waits for the task's end. */
  result(options?: WatchOptions): Promise<Reply<Data>>;
  events(options?: WatchOptions): AsyncGenerator<CallEvent<Data>, void, undefined>;
  /** Answers the task's question, and waits for its end. */
  respond(input: unknown, options?: Omit<CallOptions, "contextId" | "outputSchema">): Promise<Reply<Data>>;
  cancel(options?: WatchOptions): Promise<TaskReport>;
  /** @internal What the handle was made from, for the functions that a client's own code leaves out. */
  internals?: { peer: PeerClient; operation: Operation | undefined };
}

/** A method's parameters. The input may be left out where its type includes `undefined`. */
export type Arguments<Input> = undefined extends Input
  ? [input?: Input, options?: CallOptions]
  : [input: Input, options?: CallOptions];

/** The ways to call a method of any protocol. */
export interface Callable<Input, Data> {
  // Most calls end at this signature, which spares the compiler the inference for the next.
  (input: Input, options: PlainCallOptions): Promise<Reply<Data>>;
  <const S extends Schema>(input: Input, options: TypedCallOptions<S>): Promise<Reply<Infer<S>>>;
  (...args: Arguments<Input>): Promise<Reply<Data>>;
}

/** An MCP tool as a function. */
export interface Method<Input = unknown, Data = unknown> extends Callable<Input, Data> {
  /** The same call, with the peer's reports as they come. Leaving the loop early aborts it. */
  stream<const S extends Schema>(
    input: Input,
    options: TypedCallOptions<S>,
  ): AsyncGenerator<CallEvent<Infer<S>>, void, undefined>;
  stream(...args: Arguments<Input>): AsyncGenerator<CallEvent<Data>, void, undefined>;
}

/** An A2A skill as a function. */
export interface TaskMethod<Input = TextInput, Data = unknown> extends Method<Input, Data> {
  /** Starts the task, and resolves as soon as the agent has accepted it. */
  submit<const S extends Schema>(input: Input, options: TypedCallOptions<S>): Promise<TaskHandle<Infer<S>>>;
  submit(...args: Arguments<Input>): Promise<TaskHandle<Data>>;
  /** The handle of a task that was started earlier, in any process. */
  task(id: string): TaskHandle<Data>;
}

/** The members that every client has. */
export interface Client extends AsyncDisposable {
  /** What the client was made from. */
  readonly $contract: Contract;
  /** Calls an operation by its wire name. */
  $call<const S extends Schema>(name: string, input: unknown, options: TypedCallOptions<S>): Promise<Reply<Infer<S>>>;
  $call(name: string, input?: unknown, options?: CallOptions): Promise<Reply>;
  /** One tool per operation, for a toolkit's `extraTools`. */
  $tools(): Tool[];
  /** Stops watching the calls that are under way, and ends the connection and any child process. */
  $close(): Promise<void>;
}

/** The members that every client of an A2A agent has. */
export interface AgentClient extends Client {
  /** Sends text, or an object or list as data, and names no skill. */
  readonly $send: TaskMethod<string | object | undefined>;
}

/** A client that was made without generation: any name may be a method. */
export type UntypedClient = AgentClient &
  UntypedMcpMembers & { readonly [method: string]: HttpMethod & TaskMethod<unknown> };
