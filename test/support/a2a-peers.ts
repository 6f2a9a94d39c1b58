import { sdkApp } from "./a2a-sdk.js";
import { fakeServer, listen } from "./http.js";

/** Every way to run the official SDK's server: both versions, both bindings, streamed and polled. */
export const SDK_VARIANTS = ["1.0", "0.3"].flatMap((version) =>
  ["JSONRPC", "HTTP+JSON"].flatMap((binding) => [true, false].map((streaming) => ({ version, binding, streaming }))),
);

/** Serves the agent of `a2a-sdk.ts`, "Video Desk" with the skills `hello-world` and `quote`, until the test ends. */
export async function sdkAgent(variant = {}) {
  const log = { messages: [], canceled: [] };
  let app;
  const url = await listen((request, response) => app(request, response));
  app = sdkApp(url, variant, log);
  return { url, cardUrl: `${url}/.well-known/agent-card.json`, ...log };
}

/**
 * A hand-scripted agent. `card(url)` adds to a card with the skill `greet`; `answer(rpc, response, request)` returns
 * a JSON-RPC `result`, `{ error }`, or nothing after writing the response itself. `calls()` lists the JSON-RPC requests.
 */
export async function fakeAgent(answer, card = () => ({})) {
  const server = await fakeServer(async (request, response) => {
    if (request.method === "GET") {
      if (request.path !== "/.well-known/agent-card.json") return void response.writeHead(404).end();
      const skills = [{ id: "greet", name: "Greet", description: "Say hello" }];
      return { name: "greeter", url: `${server.url}/`, skills, ...card(server.url) };
    }
    const result = await answer(request.json, response, request);
    if (result === undefined || result === response) return undefined;
    return { jsonrpc: "2.0", id: request.json.id, ...(result.error ? result : { result }) };
  });
  const calls = () => server.requests.filter(({ method }) => method === "POST").map(({ json }) => json);
  return { ...server, calls, cardUrl: `${server.url}/.well-known/agent-card.json` };
}

/** The card fields of a 1.0 agent. */
export const v1Card =
  (streaming = false) =>
  (url) => ({
    url: undefined,
    supportedInterfaces: [{ url: `${url}/`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming },
  });

/** A task in the hybrid dialect, with one text artifact where `text` is given. */
export function hybridTask(state, text, more = {}) {
  const artifacts = text === undefined ? undefined : [{ parts: [{ kind: "text", text }] }];
  return { id: "t1", status: { state }, artifacts, ...more };
}

/** Writes JSON-RPC results as server-sent events, and leaves the response open. */
export function writeEvents(response, ...results) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  for (const result of results) response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id: 1, result })}\n\n`);
  return response;
}
