// Secrets that can be told apart wherever they turn up, and peers that hand them back.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { vi } from "vitest";
import { fakeServer } from "../support/http.js";

let count = 0;

/** A new secret. It has characters that a URL must escape, as real keys do. */
export const secret = () => `Zq7x${count++}xK3v9/Tm+4Lw8Rb2=`;

/** Puts a new secret in a new variable, and gives the `${VAR}` for it. */
export function variable(value = secret()) {
  const name = `PLANTED_${count++}`;
  vi.stubEnv(name, value);
  return `\${${name}}`;
}

const decoded = (word) => Buffer.from(word, "base64").toString("latin1");
const PLANTED = /Zq7x\d+xK3v9[\w/+=%]*/g;

/** Each planted secret in `text`: as it is, as a URL spells it, and inside base64. */
function secretsIn(text) {
  const encoded = (text.match(/[\w+/]{20,}=*/g) ?? []).filter((word) => decoded(word).match(PLANTED));
  const plain = [text, ...encoded.map(decoded)].flatMap((form) => form.match(PLANTED) ?? []);
  return [...new Set([...plain, ...plain.map(decodeURIComponent), ...encoded])];
}

/** The lines of `value`, as a logger would print it, that hold a secret or the start of one. */
export function leaks(value) {
  const options = { depth: null, maxStringLength: null, maxArrayLength: null };
  const text = typeof value === "string" ? value : inspect(value, options);
  return text.split("\n").filter((line) => line.includes("Zq7x") || secretsIn(line).length > 0);
}

/** The text of every file below `dir`. */
export const filesIn = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => `${name}: ${readFileSync(join(parentPath, name), "utf8")}`)
    .join("\n");

const send = (response, status, type, body, headers = {}) =>
  response.writeHead(status, { "content-type": type, ...headers }).end(body);

/** The ways to fail that any HTTP peer has. `echo` is all the secrets that it was sent. */
export const FAULTS = {
  401: (echo, response) =>
    send(response, 401, "text/plain", `Bad key ${echo}`, { "www-authenticate": `Bearer error_description="${echo}"` }),
  400: (echo, response) => send(response, 400, "application/json", JSON.stringify({ error: { message: echo } })),
  "400 with escaped slashes": (echo, response) =>
    send(response, 400, "application/json", JSON.stringify({ rejected: [echo] }).replaceAll("/", "\\/")),
  "not JSON": (echo, response) => send(response, 200, "application/json", echo),
  "a page": (echo, response) => send(response, 200, "text/html", `<p>${echo}</p>`),
  "an event that is not JSON": (echo, response) => send(response, 200, "text/event-stream", `data: ${echo}\n\n`),
  "not HTTP": (echo, response) => response.socket.end(`${echo}\r\n\r\n`),
  "a redirect": (echo, response) =>
    send(response, 307, "text/plain", "", { location: `/moved/${encodeURIComponent(decodeURIComponent(echo))}` }),
  "a reset": (_, response) => response.destroy(),
  "an RPC error": (echo, response, id) =>
    send(
      response,
      200,
      "application/json",
      JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32000, message: echo, data: { echo } } }),
    ),
};

const output = { type: "object", properties: { n: { enum: [1] } }, required: ["n"] };
const securitySchemes = {
  header: { type: "apiKey", in: "header", name: "X-Tenant" },
  query: { type: "apiKey", in: "query", name: "q" },
  cookie: { type: "apiKey", in: "cookie", name: "c" },
  bearer: { type: "http", scheme: "bearer" },
  basic: { type: "http", scheme: "basic" },
};

const task = (state, text) => ({
  kind: "task",
  id: "t1",
  status: { state, message: { role: "agent", parts: [{ kind: "text", text }] } },
});

/** For each protocol: its path, what it says of itself, and the results with which its operation `work` fails. */
export const PROTOCOLS = {
  a2a: {
    path: "/.well-known/agent-card.json",
    describe: ({ method }, url, description) =>
      method === "GET" && { name: "peer", description, url, securitySchemes, skills: [{ id: "work", description }] },
    failures: { "a failed task": (echo) => task("failed", echo), "an odd state": (echo) => task(echo, "") },
  },
  mcp: {
    path: "/mcp",
    describe({ method, json }, _, description) {
      if (method !== "POST") return {};
      const { id } = json;
      const result = {
        initialize: {
          protocolVersion: "2025-11-25",
          capabilities: { tools: {} },
          serverInfo: { name: "peer", version: "1" },
        },
        "tools/list": { tools: [{ name: "work", description, inputSchema: { type: "object" }, outputSchema: output }] },
      }[json.method];
      const error = { code: -32601, message: "Not found" };
      return json.method !== "tools/call" && { jsonrpc: "2.0", id, ...(result ? { result } : { error }) };
    },
    failures: {
      "a tool's error": (echo) => ({ isError: true, content: [{ type: "text", text: echo }] }),
      "a wrong output": (echo) => ({ content: [], structuredContent: { n: echo } }),
    },
  },
  http: {
    path: "/openapi.json",
    describe: ({ method }, url, description) =>
      method === "GET" && {
        openapi: "3.1.0",
        info: { title: "peer", version: "1", description },
        servers: [{ url }],
        components: { securitySchemes },
        paths: {
          "/work": {
            post: { operationId: "work", responses: { 200: { content: { "application/json": { schema: output } } } } },
          },
        },
      },
    failures: {},
  },
};

/**
 * A peer that fails as `peer.fault` says, and repeats every secret that it has been sent. With no `protocol`, or
 * once `peer.mute` is set, it does not describe itself either.
 */
export async function echoingPeer(protocol = undefined) {
  const { path = "", describe, failures = {} } = PROTOCOLS[protocol] ?? {};
  const heard = new Set();
  const { url } = await fakeServer((request, response) => {
    for (const found of secretsIn(
      [request.path.replace(/^\/moved.*/, ""), request.body, ...Object.values(request.headers)].join(" "),
    ))
      heard.add(found);
    const echo = [...heard].join(" ");
    const description = !peer.mute && describe?.(request, url, `For ${echo}`);
    if (description) return description;
    const id = request.json?.id;
    if (peer.fault in failures) return { jsonrpc: "2.0", id, result: failures[peer.fault](echo) };
    FAULTS[peer.fault](echo, response, id);
  });
  const peer = { url, path, heard, faults: Object.keys({ ...FAULTS, ...failures }), fault: "400", mute: false };
  return peer;
}

const escaped = () => encodeURIComponent(secret());
const withUser = (url, userinfo) => url.replace("//", `//${userinfo}@`);

/** Where a secret can be written, in code or in a config file: each gives `url` and a client's options. */
export const WRITTEN = {
  "a bearer header": ({ url, path }) => ({ url: url + path, headers: { Authorization: `Bearer ${secret()}` } }),
  "a basic header": ({ url, path }) => ({
    url: url + path,
    headers: { Authorization: `Basic ${btoa(`me:${secret()}`)}` },
  }),
  "a key header": ({ url, path }) => ({ url: url + path, headers: { "X-Api-Key": secret() } }),
  "two cookies": ({ url, path }) => ({ url: url + path, headers: { Cookie: `a=${secret()}; b=${secret()}` } }),
  "a header's variable": ({ url, path }) => ({ url: url + path, headers: { "X-Tenant": variable() } }),
  "a URL's password": ({ url, path }) => ({ url: withUser(url, `me:${escaped()}`) + path }),
  "a URL's user": ({ url, path }) => ({ url: withUser(url, escaped()) + path }),
  "a URL's query": ({ url, path }) => ({ url: `${url}${path}?api_key=${escaped()}` }),
  "a variable in a URL's path": ({ url, path }) => ({ url: `${url}/${variable(escaped())}${path}` }),
  "a URL in a variable": ({ url, path }) => ({ url: variable(`${url}${path}?token=${escaped()}`) }),
};
