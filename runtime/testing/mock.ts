import { bindWith } from "../client/bind.js";
import type { Call, CallResult, Connection, ConnectionOptions } from "../client/connection.js";
import type { Contract, Operation, Protocol } from "../client/contract.js";
import type { ClientOptions } from "../client/types.js";
import { OperationError } from "../core/errors.js";
import type { Reply } from "../core/reply.js";
import { oneLine } from "../core/text.js";
import { mcpMembers } from "../protocols/mcp/members.js";
import { PROTOCOLS } from "../protocols/registry.js";
import { agentConnection } from "./agent.js";
import { apiConnection } from "./http-connection.js";
import { MockLibrary, textOf } from "./mcp.js";
import { type Answer, Responder, scriptedError } from "./responder.js";
import type { Mock, MockCall, MockHandlers } from "./types.js";

/** An answer as the client of an MCP server gives it. */
function toolResult(call: Call, name: string, answer: Answer): CallResult {
  const { data, files, failed, pause } = answer;
  const text = textOf(answer);
  const raw = { content: text ? [{ type: "text", text }] : [], structuredContent: data, isError: failed };
  const reply: Reply = { data, mismatches: [], text, files, raw, metadata: {} };
  if (failed) throw new OperationError("failed", `${name} failed: ${oneLine(text)}`, { outcome: "answered", reply });
  if (text && !pause) call.emit?.({ type: "text", text });
  return { reply, pause };
}

/** The connection to a mock of an MCP server. */
function toolConnection(responder: Responder): Connection {
  const { name: peer } = responder.contract;
  return {
    descriptor: PROTOCOLS.mcp,
    async call(call) {
      const { scope, resume, emit } = call;
      const operation = call.operation as Operation;
      if (operation.mcp?.method) return new MockLibrary(responder).call(call, operation, operation.mcp.method);
      const input = responder.accept(operation, call.input);
      call.sent = true;
      const answering = responder.answer(operation, input, {
        scope,
        resumed: resume && { answer: resume.answer, state: resume.state },
        progress(report) {
          scope.touch();
          emit?.({ type: "progress", ...(typeof report === "string" ? { message: report } : report) });
        },
      });
      const answer = await scope.race(answering);
      try {
        return toolResult(call, `${peer}.${operation.method}()`, answer);
      } catch (error) {
        throw scriptedError(error, answer.thrown);
      }
    },
    clientMembers: mcpMembers,
    close: async () => responder.close(),
  };
}

const CONNECTIONS: Record<Protocol, (responder: Responder, options: ConnectionOptions) => Connection> = {
  a2a: agentConnection,
  mcp: toolConnection,
  http: apiConnection,
};

/** The connection to a mock in this process. */
export function mockConnection(responder: Responder, options: ConnectionOptions): Connection {
  const connection = CONNECTIONS[responder.contract.protocol](responder, options);
  connection.isMock = true;
  return connection;
}

/**
 * The typed client of a contract, answered in this process. Inputs and outputs are checked against their schemas,
 * and an operation with no handler gives a sample. Of the client's `options`, the time limits and `waitFor` apply.
 *
 * @example
 * const desk = mock(contract, { refund: ({ amount }) => ({ refunded: amount }) });
 * await desk.refund({ amount: 5 });
 * desk.$calls; // [{ method: "refund", input: { amount: 5 } }]
 */
export function mock<Client>(
  contract: Contract<Client>,
  handlers = {} as MockHandlers<Client>,
  options: ClientOptions<unknown> = {},
): Mock<Client> {
  const calls: MockCall[] = [];
  const responder = new Responder(contract, handlers, (call) => calls.push(call));
  const client = bindWith((_, given) => mockConnection(responder, given), contract, options);
  const $resourceUpdated = { value: (uri: string) => responder.resourceUpdated(uri) };
  return Object.defineProperties(client, { $calls: { value: calls }, $resourceUpdated }) as Mock<Client>;
}
