import { ToolnexusError } from "../core/errors.js";
import type { JsonSchema, SchemaObject } from "../core/json.js";
import { isObject } from "../core/json.js";
import { type ExecuteOptions, scopeOf, type Tool } from "../core/tool.js";
import { errorResult, pausedResult, replyResult } from "../core/tool-result.js";
import { standalone } from "../schema/walk.js";
import type { CallResult, TaskRef } from "./connection.js";
import type { Operation } from "./contract.js";
import type { BodyEvent } from "./http-types.js";
import type { CallRequest, PeerClient } from "./peer-client.js";
import { peerToolNames } from "./tool-names.js";
import type { PeerEvent } from "./types.js";

/** The input of an A2A skill that has no schema, as a tool's arguments. */
export const TASK_INPUT: SchemaObject = {
  type: "object",
  properties: { task: { type: "string", description: "What the agent should do, in plain language." } },
  required: ["task"],
  additionalProperties: false,
};

/** @internal What a peer's tool takes from whoever calls it by hand, and wants all that a client's call has. */
export interface PeerToolOptions extends ExecuteOptions {
  direct?: Pick<CallRequest, "options" | "emit" | "ready">;
}

function inputSchema({ contract, connection }: PeerClient, input: JsonSchema | undefined): SchemaObject {
  if (input === undefined && connection.descriptor.sendsMessages) return TASK_INPUT;
  return isObject(input) ? (standalone(input, contract.$defs) as SchemaObject) : { type: "object" };
}

/** One operation as the tool `name`. */
export function peerTool(peer: PeerClient, name: string, operation: Operation | undefined, answers: boolean): Tool {
  const { contract } = peer;
  const output = operation?.output;
  return {
    name,
    description: operation?.description ?? operation?.title ?? (operation ? "" : (contract.description ?? "")),
    inputSchema: inputSchema(peer, operation?.input),
    ...(output !== undefined && { outputSchema: standalone(output, contract.$defs) }),
    ...(operation?.title && { title: operation.title }),
    ...(operation?.annotations && { annotations: operation.annotations }),
    ...(operation && { operation: operation.name }),
    peer: { name: contract.name, description: contract.description, method: operation?.method ?? "send" },
    ...((operation?.learnt ?? operation?.http) && { outputMayDiffer: true }),
    source: contract.protocol,
    secrets: peer.secrets,
    async execute(input, options: PeerToolOptions = {}) {
      const { onProgress, resume, checkpoint } = options;
      const emit = (event: PeerEvent | BodyEvent) => {
        if (event.type === "progress")
          onProgress?.({ progress: event.progress, total: event.total, message: event.message });
        else if (event.type === "status" && event.text) onProgress?.({ message: event.text });
      };
      const parent = scopeOf(options);
      const contexts = peer.connection.descriptor.sendsMessages ? options.contexts : undefined;
      const contextId = contexts && !resume ? await contexts.join(contract.name) : undefined;
      const remember = (id: string | undefined) => contexts?.set(contract.name, id ?? contexts.get(contract.name));
      const request: CallRequest = {
        operation,
        input,
        options: {
          metadata: contract.protocol === "mcp" ? options.metadata : undefined,
          caller: options.caller,
          contextId,
        },
        forModel: true,
        parent,
        resume,
        checkpoint: contexts
          ? (state) => {
              remember((state as TaskRef).contextId);
              return checkpoint?.(state);
            }
          : checkpoint,
        session: options.session,
        log: options.log,
        relays: options.relays && !answers,
        emit: onProgress && emit,
        ...options.direct,
      };
      const started = performance.now();
      try {
        const { reply, pause }: CallResult = answers ? { reply: await peer.run(request) } : await peer.step(request);
        remember(reply.contextId);
        if (pause) return pausedResult(pause, reply.metadata);
        if (reply.mismatches.length === 0) return replyResult(reply);
        // A reply that does not fit is often a refusal with a status of success, and may quote the credential.
        const { text, data } = peer.secrets.redactData({ text: reply.text, data: reply.data });
        return replyResult({ ...reply, text, data });
      } catch (error) {
        // An agent may refuse a context that it has forgotten, and would do so for the rest of the conversation.
        const isRefusal = error instanceof ToolnexusError && error.outcome === "answered" && !error.taskId;
        if (isRefusal && /context/i.test(error.peerWords ?? "")) contexts?.set(contract.name, undefined);
        else remember(undefined);
        const ms = Math.round(performance.now() - started);
        const metadata = peer.connection.descriptor.sendsMessages ? { agent: contract.name, ms } : { ms };
        return errorResult(error, metadata, peer.secrets);
      }
    },
  };
}

/**
 * One tool per operation, named `<peer>_<operation>`; an agent with no skills gets one tool, `<peer>_send`.
 * A question pauses the tool, unless the client `answers` questions with a `waitFor` of its own.
 */
export function peerTools(peer: PeerClient, operations = peer.contract.operations, answers = false): Tool[] {
  const { name } = peer.contract;
  const takesOnlyText = peer.connection.descriptor.sendsMessages && peer.contract.operations.length === 0;
  const list = takesOnlyText ? [undefined] : operations;
  const names = peerToolNames(
    name,
    list.map((operation) => operation?.name ?? "send"),
  );
  return list.map((operation, i) => peerTool(peer, names[i] as string, operation, answers));
}
