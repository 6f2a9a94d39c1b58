import type { Ready } from "../core/events.js";
import type { JsonObject, JsonSchema } from "../core/json.js";
import type { Log } from "../core/log.js";
import type { Pause, Resume } from "../core/pause.js";
import type { Reply } from "../core/reply.js";
import type { Scope } from "../core/scope.js";
import type { Secrets } from "../core/secrets.js";
import type { Caller, InboundSession, LogListener } from "../core/tool.js";
import type { Contract, Operation } from "./contract.js";
import type { BodyEvent } from "./http-types.js";
import type { PeerClient } from "./peer-client.js";
import type { ProtocolDescriptor } from "./protocol.js";
import type { CallOptions, ClientOptions, PeerEvent, TaskReport } from "./types.js";

/** One exchange with a peer, up to its reply or its next question. */
export interface Call {
  /** Absent for an A2A message that names no skill. */
  operation: Operation | undefined;
  input: unknown;
  options: CallOptions;
  /** Keeps the time. The connection calls `touch()` on progress, and stops the peer's work when it aborts. */
  scope: Scope;
  /** @internal Stands for the caller where `options` name none. */
  session?: InboundSession | undefined;
  /** The shape to ask an agent for, since it promises none. */
  wanted?: JsonSchema | undefined;
  /** The reply is for a model, which gets the data even where it does not fit. */
  forModel?: boolean | undefined;
  /** Present where someone listens. */
  emit?: ((event: PeerEvent | BodyEvent) => void) | undefined;
  /** Present for `stream()`, whose reader takes a body piece by piece and sets the pace. */
  ready?: Ready | undefined;
  /** Goes on from a `Pause` (with an answer), or from a `checkpoint` (without one). */
  resume?: Resume | undefined;
  /** An abort only stops watching. So does any abort with the code `closed`. */
  detached?: boolean | undefined;
  /** Takes the state by which the peer's work can be found again, as soon as there is one. */
  checkpoint?: ((state: unknown) => void | Promise<void>) | undefined;
  /** @internal Takes an MCP server's log messages about this call. */
  log?: LogListener | undefined;
  /** @internal The call is an MCP client's own, so it may pause with `inputRequests`. */
  relays?: boolean | undefined;
  /** Makes the call a subscription to a resource, which goes on after its reply. */
  subscriber?: Subscriber | undefined;
  /** Set by the connection just before the call leaves. It decides the `outcome` of a timeout. */
  sent?: boolean;
  /** Set by the connection once the peer has named a task. */
  taskId?: string | undefined;
}

/** Follows an MCP resource. */
export interface Subscriber {
  /** Stopping it ends the subscription. The connection stops it where updates can never come again. */
  life: Scope;
  onUpdate(uri: string): void;
}

/** A reply, or with `pause` a question and the reply so far. */
export interface CallResult {
  reply: Reply;
  pause?: Pause | undefined;
  /** The output schema is not for this reply, and the connection has made the check that is. */
  checked?: boolean | undefined;
}

/** A tool call that an agent has left open as its question. */
export interface OpenCall {
  id: string | undefined;
  name: string | undefined;
}

/** The state by which a task is resumed or watched. */
export interface TaskRef {
  taskId: string;
  contextId?: string | undefined;
  /** The task waits for a sign-in. */
  signIn?: boolean | undefined;
  /** The calls that an answer must respond to. */
  calls?: OpenCall[] | undefined;
}

/** What a protocol with tasks adds to a connection. A task is watched by a `call` that resumes its `TaskRef`. */
export interface Tasks {
  /**
   * Starts a task. `direct` is set where the peer replied at once, with no task to look up later. `state` is the
   * `TaskRef` to watch it by, where the connection has one that it knows again.
   */
  submit(call: Call): Promise<{ id: string; direct?: Reply | undefined; state?: TaskRef | undefined }>;
  status(id: string, call: Call): Promise<TaskReport>;
  cancel(id: string, call: Call): Promise<TaskReport>;
}

/** One protocol's way to call a peer. Making one does no I/O, and an idle one does not keep the process alive. */
export interface Connection {
  readonly descriptor: ProtocolDescriptor;
  /** Rejects with a `ToolnexusError`. The caller checks `reply.data` against the output schema. */
  call(call: Call): Promise<CallResult>;
  tasks?: Tasks | undefined;
  /** What the protocol adds to an operation's method. `run` makes a call to its end. */
  members?(operation: Operation, run: (request: Omit<Call, "scope">) => Promise<Reply>): object;
  /** Gives up a paused call that nobody will answer. */
  abandon?(state: unknown, call: Call): Promise<void>;
  /** Calls `listener` with the new operations whenever the peer announces a change. */
  watch?(listener: (operations: Operation[]) => void): void;
  /** What a client has besides its methods and the members of every client. */
  clientMembers?(peer: PeerClient): Record<string, unknown>;
  /** Why the peer's process has ended, until a call starts it again. */
  lost?(): Error | undefined;
  /** Its replies are made up, and teach `learn` nothing. */
  isMock?: boolean;
  close(): Promise<void>;
}

/** A client's options, as its connection gets them. */
export interface ConnectionOptions extends ClientOptions {
  /** Is told of each credential that the connection sends. */
  secrets: Secrets;
  /** Takes the client's warnings. Default: the console. */
  log?: Log | undefined;
  /** Is told when an MCP server says that one of these lists has changed. */
  onListChanged?: ((list: "prompts" | "resources") => void) | undefined;
  /** Whose connection this is, where it is one caller's. */
  owner?: (() => Caller | undefined) | undefined;
}

/** Makes the connection for a contract. */
export type Connector = (contract: Contract, options: ConnectionOptions) => Connection;

/** A peer that was just discovered. */
export interface Peer {
  contract: Contract;
  /** The connection that discovery opened, where it needed one. */
  connection?: Connection | undefined;
  /** @internal An API's document, as OpenAPI 3 in one file. */
  document?: JsonObject | undefined;
  /** @internal An agent's card as it was read, and from where. */
  card?: { json: JsonObject; from: URL | undefined } | undefined;
  /** What was left out of the contract, and why: one line each. */
  warnings: string[];
}
