import { peerAccess } from "../client/access.js";
import type { Call, CallResult, Connection, TaskRef } from "../client/connection.js";
import type { ClientOptions } from "../client/types.js";
import type { AgentAddress, Contract } from "../contract/contract.js";
import { ConfigError, ToolnexusError } from "../core/errors.js";
import { displayUrl } from "../core/secrets.js";
import { statusError } from "../net/body.js";
import type { Http } from "../net/http.js";
import { readAddress } from "./address.js";
import { cardUrls, type Fetched, fetchDocument, findCard, namesDocument } from "./find-card.js";
import { outgoingMessage } from "./message.js";
import { isFinal, type Message } from "./model.js";
import { messageReply, taskReport, taskResult } from "./reply.js";
import { Router } from "./router.js";
import { TaskCall } from "./task-call.js";

/** Reads the card of another deployment. An address with no card is taken to be the endpoint itself. */
async function locate(http: Http, known: AgentAddress | undefined, call: Call): Promise<AgentAddress> {
  const { home } = http;
  const misses: Fetched[] = [];
  const urls = namesDocument(home) ? [home] : [...cardUrls(home), home];
  const found = await findCard(urls, (url) => fetchDocument(http, url, call.scope, call.options.headers), misses);
  if (found) return readAddress(found.card, found.from);
  if (!namesDocument(home)) {
    const [first] = known?.endpoints ?? [];
    const url = home.origin + home.pathname + home.search;
    return { ...known, endpoints: [{ binding: "JSONRPC", ...first, url }] };
  }
  const [{ response, text }] = misses as [Fetched];
  if (response.status >= 300) throw statusError(response, text, http.signInHint);
  throw new ConfigError("source", `${displayUrl(home)} is not an agent card. Check the address.`);
}

/** The connection to an A2A agent. `discovered` says that the contract's address was read a moment ago. */
export function a2aConnection(contract: Contract, options: ClientOptions, discovered = false): Connection {
  if (options.command) throw new ConfigError("usage", `${contract.name} is an A2A agent, and takes no "command".`);
  const written = contract.source?.url;
  const access = peerAccess(contract, options, written, contract.a2a?.endpoints[0]?.url);
  // The contract knows the address of the deployment that it was read from, and of no other.
  // Nor is that address whole where a secret in it was masked.
  const addresses = written === undefined ? [] : [written, ...(contract.a2a?.endpoints ?? []).map(({ url }) => url)];
  const moves = options.url !== undefined || addresses.some((address) => address.includes("${"));
  let router: Router | undefined;

  async function begin(call: Call): Promise<TaskCall> {
    const http = access();
    if (router?.http !== http) {
      const stays = !moves || (discovered && !router);
      const address =
        stays && contract.a2a
          ? contract.a2a
          : await locate(http, contract.a2a, call).catch((error) => {
              throw Object.assign(error, { outcome: "not-sent" });
            });
      router = new Router(http, address);
    }
    return new TaskCall(router, call);
  }

  /** Runs a call's requests. Once a task exists, a failure to follow it says nothing about how it ends. */
  async function following<T>(call: Call, work: (task: TaskCall) => Promise<T>): Promise<T> {
    const task = await begin(call);
    try {
      return await work(task);
    } catch (error) {
      await task.cancelIfAborted();
      if (error instanceof ToolnexusError && error !== call.scope.reason && call.taskId) {
        error.taskId = call.taskId;
        if (task.tracker.task && !isFinal(task.tracker.task.status.state)) error.outcome = "unknown";
      }
      throw error;
    }
  }

  async function run(call: Call): Promise<CallResult> {
    const started = performance.now();
    const ref = call.resume?.state as TaskRef | undefined;
    const message = ref && call.resume?.answer === undefined ? undefined : outgoingMessage(contract, call);
    call.sent = ref !== undefined;
    const { tracker, polls } = await following(call, async (task) => {
      if (message) await task.send(message, true);
      const id = message ? task.tracker.task?.id : ref?.taskId;
      if (id) await task.watch(id, options.pollEvery);
      return task;
    });
    const facts = { agent: contract.name, polls, ms: Math.round(performance.now() - started) };
    const result: CallResult = tracker.task
      ? taskResult(tracker.task, facts)
      : { reply: messageReply(tracker.message as Message, facts) };
    const streamed = tracker.task?.artifacts.some(({ parts }) => parts.some((part) => part.text));
    if (!streamed && !result.pause && result.reply.text) call.emit?.({ type: "text", text: result.reply.text });
    return result;
  }

  const report = (verb: "get" | "cancel") => async (id: string, call: Call) => {
    const task = await begin(call);
    call.taskId = id;
    call.sent = true;
    return taskReport(await task.request(verb, id, 2));
  };

  return {
    call: run,
    tasks: {
      async submit(call) {
        const message = outgoingMessage(contract, call);
        const { tracker } = await following(call, (task) => task.send(message, false).then(() => task));
        if (tracker.task || !tracker.message) return { id: call.taskId as string };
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
