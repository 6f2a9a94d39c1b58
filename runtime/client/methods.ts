import { ConfigError } from "../core/errors.js";
import { iterate } from "../core/events.js";
import type { Reply } from "../core/reply.js";
import { Scope } from "../core/scope.js";
import type { TaskRef, Tasks } from "./connection.js";
import type { Operation } from "./contract.js";
import type { HttpEvent } from "./http-types.js";
import { answerOf, type CallRequest, type PeerClient } from "./peer-client.js";
import type { CallEvent, CallOptions, Method, TaskHandle, TaskMethod } from "./types.js";

function stream(peer: PeerClient, request: CallRequest): AsyncGenerator<CallEvent, void, undefined> {
  const parent = new Scope();
  // Only an HTTP operation has the events of a body, and its method has a type of its own.
  return iterate<HttpEvent>(
    async (emit, ready) => emit({ type: "done", reply: await peer.run({ ...request, emit, ready, parent }) }),
    () => parent.abort(),
  ) as AsyncGenerator<CallEvent, void, undefined>;
}

function taskHandle(
  peer: PeerClient,
  tasks: Tasks,
  operation: Operation | undefined,
  state: TaskRef,
  outputSchema?: CallOptions["outputSchema"],
): TaskHandle {
  const id = state.taskId;
  if (typeof id !== "string" || id === "") throw new ConfigError("usage", "task() needs the id of a task.");
  const watch = (options: CallOptions = {}, answer?: unknown): CallRequest => {
    return {
      operation,
      input: undefined,
      options: { outputSchema, ...options },
      resume: { state, answer },
      detached: true,
    };
  };
  return {
    id,
    status: (options) => peer.timed(watch(options), (call) => tasks.status(id, call)),
    cancel: (options) => peer.timed(watch(options), (call) => tasks.cancel(id, call)),
    result: (options) => peer.run(watch(options)),
    events: (options) => stream(peer, watch(options)),
    respond: (input, options) => peer.run(watch(options, answerOf(input, options))),
    internals: { peer, operation },
  };
}

/** The handle for an agent that replied at once with a message, and so has no task to ask about. */
function finishedHandle(id: string, reply: Reply): TaskHandle {
  const refuse = async () => {
    throw new ConfigError("usage", "The agent has already given its reply.");
  };
  return {
    id,
    status: async () => ({ id, contextId: reply.contextId, state: "completed", text: reply.text }),
    result: async () => reply,
    async *events() {
      if (reply.text) yield { type: "text", text: reply.text };
      yield { type: "done", reply };
    },
    respond: refuse,
    cancel: refuse,
  };
}

/** The function that a client has for `operation`, with `submit` and `task` where the protocol has tasks. */
export function createMethod(peer: PeerClient, operation: Operation | undefined): Method | TaskMethod<unknown> {
  const method = (input?: unknown, options: CallOptions = {}) => peer.run({ operation, input, options });
  method.stream = (input?: unknown, options: CallOptions = {}) => stream(peer, { operation, input, options });
  const { tasks, members } = peer.connection;
  if (operation)
    Object.assign(
      method,
      members?.(operation, (request) => peer.run(request)),
    );
  if (!tasks) return method as Method;
  const task = (id: string) => taskHandle(peer, tasks, operation, { taskId: id });
  const submit = async (input?: unknown, options: CallOptions = {}) => {
    const { id, direct, state } = await peer.timed({ operation, input, options }, (call) => tasks.submit(call));
    if (!direct) return taskHandle(peer, tasks, operation, state ?? { taskId: id }, options.outputSchema);
    await peer.checkOutput({ operation, input, options }, direct);
    return finishedHandle(id, direct);
  };
  return Object.assign(method, { task, submit }) as TaskMethod<unknown>;
}
