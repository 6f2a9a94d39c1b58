import { mock, serveMock } from "toolnexus-gen/testing";
import { onTestFinished } from "vitest";
import { bind as a2a } from "../../../runtime/entries/a2a.js";
import { bind as http } from "../../../runtime/entries/http.js";
import { bind as mcp } from "../../../runtime/entries/mcp.js";

/** The two ways to mock, each giving `{ client, calls }`. Most tests hold both to the same behaviour. */
export const PLACES = {
  async "in process"(contract, handlers = {}, options = {}) {
    const client = mock(contract, handlers, options);
    onTestFinished(() => client.$close());
    return { client, calls: client.$calls };
  },
  async "on a port"(contract, handlers = {}, options = {}) {
    const server = await serveMock(contract, handlers);
    const client = { a2a, mcp, http }[contract.protocol](contract, { ...options, url: server.url });
    onTestFinished(() => client.$close().then(server.close));
    return { client, calls: server.calls, url: server.url };
  },
};

const amount = { type: "object", properties: { amount: { type: "number", minimum: 1 } }, required: ["amount"] };
const receipt = { type: "object", properties: { id: { type: "string", format: "uuid" } }, required: ["id"] };

/** A small contract of an agent or an MCP server, with a wire name that no model could call. */
export const desk = (protocol) => ({
  name: "desk",
  protocol,
  ...(protocol === "a2a" && { a2a: { endpoints: [] } }),
  operations: [
    { name: "billing/refund v2", method: "refund", input: amount, output: receipt },
    { name: "chat", method: "chat", ...(protocol === "mcp" && { input: { type: "object" } }) },
  ],
});
