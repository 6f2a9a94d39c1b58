import { peerAccess } from "../../client/access.js";
import type { Call, CallResult, Connection, ConnectionOptions, TaskRef } from "../../client/connection.js";
import type { Contract } from "../../client/contract.js";
import { ConfigError, ToolnexusError } from "../../core/errors.js";
import type { HttpClient } from "../../http/client.js";
import { confirmsSignIn } from "../../schema/answer.js";
import { isTrace, openCalls } from "./adk.js";
import { A2A } from "./descriptor.js";
import { outgoingMessage } from "./message.js";
import { isFinal, type Message, type Task } from "./model.js";
import { checkPushConfig } from "./push-config.js";
import { messageReply, taskReport, taskResult } from "./reply.js";
import { AgentRouter } from "./router.js";
import { TaskCall } from "./task-call.js";
import type { Tracker } from "./tracker.js";

// How each task stood at its question. A pause's state is plain JSON that may be stored, so it cannot hold this.
const trackersAtPause = new WeakMap<TaskRef, Tracker>();

/** The state of a task that had ended by the time it was accepted, so that its result needs no request. */
export class EndedTask implements TaskRef {
  readonly taskId: string;
  readonly task: Task;

  constructor(task: Task) {
    this.taskId = task.id;
    this.task = task;
  }
}

/** A connection that can make other requests too. */
export interface AgentConnection extends Connection {
  /** The way to the agent. With `push`, it throws unless the agent's card offers push notifications. */
  routerFor(call: Call, push: unknown): Promise<AgentRouter>;
}

/** The connection to an A2A agent. `discovered` says that the contract's address was read a moment ago. */
export function a2aConnection(contract: Contract, options: ConnectionOptions, discovered = false): AgentConnection {
  if (options.command) throw new ConfigError("usage", `${contract.name} is an A2A agent, and takes no "command".`);
  const written = contract.source?.url;
  const access = peerAccess(contract, options, written, contract.a2a?.endpoints[0]?.url);
  // The contract knows the address of the deployment that it was read from, and of no other.
  // Nor is that address whole where a secret in it was masked.
  const addresses = written === undefined ? [] : [written, ...(contract.a2a?.endpoints ?? []).map(({ url }) => url)];
  const moves = (options.url ?? options.cardKeys) !== undefined || addresses.some((address) => address.includes("${"));
  let router: AgentRouter | undefined;

  async function findRouter(http: HttpClient, call: Call): Promise<AgentRouter> {
    const stays = !moves || (discovered && !router);
    const address =
      stays && contract.a2a
        ? contract.a2a
        : await import("./locate.js")
            .then(({ locate }) => locate(http, contract.a2a, options.cardKeys ?? contract.source?.cardKeys, call))
            .catch((error) => {
              throw Object.assign(error, { outcome: "not-sent" });
            });
    if (router?.http === http) return router;
    const found = new AgentRouter(http, address, options.dialect);
    if (!("guessed" in address && address.guessed)) router = found;
    return found;
  }

  async function routerFor(call: Call, push: unknown): Promise<AgentRouter> {
    if (call.options.push) checkPushConfig(call.options.push, options.secrets);
    const http = access();
    const found = router?.http === http ? router : await findRouter(http, call);
    if (!push || found.push) return found;
    throw new ConfigError("usage", `The card of ${contract.name} offers no push notifications.`);
  }

  /** Runs a call's requests. Once a task exists, a failure to follow it says nothing about how it ends. */
  async function following(call: Call, work: (task: TaskCall) => Promise<unknown>, earlier?: Tracker) {
    let task: TaskCall | undefined;
    try {
      task = new TaskCall(await routerFor(call, call.options.push), call, earlier);
      await work(task);
      return task;
    } catch (error) {
      await task?.cancelIfAborted();
      if (error instanceof ToolnexusError && error !== call.scope.reason && call.taskId) {
        error.taskId = call.taskId;
        const watches = call.resume !== undefined && call.resume.answer === undefined;
        if (task?.tracker.task || (watches && error.outcome === "not-sent")) error.outcome = "unknown";
      }
      throw error;
    }
  }

  async function run(call: Call): Promise<CallResult> {
    const started = performance.now();
    const ref = call.resume?.state as TaskRef | undefined;
    const answer = call.resume?.answer;
    let message = ref && answer === undefined ? undefined : outgoingMessage(contract, call);
    const earlier = ref && trackersAtPause.get(ref);
    if (ref) trackersAtPause.delete(ref);
    call.sent = ref !== undefined;
    call.taskId = ref?.taskId;
    const follow = async (task: TaskCall) => {
      const { tracker } = task;
      if (ref instanceof EndedTask && !message) tracker.snapshot(ref.task);
      if (ref && message && call.detached && !earlier && ref.contextId === undefined) {
        // A handle knows only the task's id, and some agents need more of the question in its answer.
        const asked = await task.request("get", ref.taskId, 0).catch(() => undefined);
        const state = { ...ref, contextId: asked?.contextId, calls: openCalls(asked?.status.message?.parts) };
        message = outgoingMessage(contract, { ...call, resume: { state, answer } });
      }
      if (ref?.signIn && !ref.calls && confirmsSignIn(answer)) {
        // A sign-in can reach the agent by another way, and the task then goes on with no word from here.
        const now = await task.request("get", ref.taskId, 0).catch(() => undefined);
        if (now && now.status.state !== "auth-required") message = undefined;
      }
      if (message) await task.send(message, true);
      const id = message ? tracker.task?.id : ref?.taskId;
      if (id && (!tracker.settled || tracker.gap)) await task.watch(id, options.pollEvery);
    };
    const { tracker, polls } = await following(call, follow, earlier);
    const facts = { agent: contract.name, polls, ms: Math.round(performance.now() - started) };
    const result: CallResult = tracker.task
      ? taskResult(tracker.task, facts)
      : { reply: messageReply(tracker.message as Message, facts) };
    if (result.pause) trackersAtPause.set(result.pause.state as TaskRef, tracker);
    else if (call.emit && result.reply.text) {
      const told = tracker.task?.artifacts.some(({ parts }) => parts.some((part) => part.text && !isTrace(part)));
      if (!told) call.emit({ type: "text", text: result.reply.text });
    }
    return result;
  }

  const report = (verb: "get" | "cancel") => async (id: string, call: Call) => {
    call.taskId = id;
    call.sent = true;
    const { tracker } = await following(call, (task) => task.request(verb, id, 2));
    return taskReport(tracker.task as Task);
  };

  return {
    descriptor: A2A,
    call: run,
    routerFor,
    tasks: {
      async submit(call) {
        const message = outgoingMessage(contract, call);
        const { tracker } = await following(call, (task) => task.send(message, false));
        if (tracker.task || !tracker.message) {
          const { task } = tracker;
          const state = task && isFinal(task.status.state) ? new EndedTask(task) : undefined;
          return { id: call.taskId as string, state };
        }
        const direct = messageReply(tracker.message, { agent: contract.name, polls: 0, ms: 0 });
        return { id: direct.taskId ?? (tracker.message.messageId || message.messageId), direct };
      },
      status: report("get"),
      cancel: report("cancel"),
    },
    async abandon(state, call) {
      await report("cancel")((state as TaskRef).taskId, call);
    },
    // Idle sockets belong to the shared dispatcher, which lets them go by itself.
    async close() {},
  };
}
