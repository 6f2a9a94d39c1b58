// Peers that others wrote, behind the real command.
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import multipart from "@fastify/multipart";
import swagger from "@fastify/swagger";
import Fastify from "fastify";
import { onTestFinished } from "vitest";
import { sdkAgent } from "../support/a2a-peers.js";
import { everything } from "../support/mcp-peers.js";
import { serveConsole } from "../support/serve-command.js";
import { openPage } from "./support.js";

const text = { type: "string" };
const object = (properties, required = []) => ({ type: "object", properties, required });
const content = (type, schema) => ({ content: { [type]: { schema } } });

const ORDER = object(
  {
    customer: object({ name: { ...text, description: "As it is on the <b>parcel</b>." }, vip: { type: "boolean" } }, [
      "name",
    ]),
    lines: {
      type: "array",
      items: object({ sku: text, count: { type: "integer", minimum: 1, default: 1 } }, ["sku", "count"]),
    },
    speed: { enum: ["standard", "express"], default: "standard" },
    payment: {
      oneOf: [
        object({ kind: { const: "card" }, last4: text }, ["kind", "last4"]),
        object({ kind: { const: "invoice" }, days: { type: "integer" } }, ["kind"]),
      ],
    },
    labels: { type: "object", additionalProperties: text, description: "Free notes, by name." },
    box: { $ref: "Box#" },
  },
  ["customer", "lines"],
);

/** A shop on Fastify, which prints its own OpenAPI document. `orders` has the bodies that it took. */
export async function shopApi(port = 0) {
  const orders = [];
  const app = Fastify({ forceCloseConnections: true, ajv: { customOptions: { useDefaults: false } } });
  await app.register(multipart);
  await app.register(swagger, { openapi: { openapi: "3.1.0", info: { title: "Shop", version: "1" } } });
  app.addSchema({ $id: "Box", ...object({ size: text, inside: { $ref: "Box#" } }) });
  app.get("/openapi.json", { schema: { hide: true } }, () => app.swagger());
  app.post(
    "/orders",
    { schema: { operationId: "placeOrder", summary: "Places an order.", body: ORDER } },
    ({ body }) => ({
      id: orders.push(body),
    }),
  );
  const photo = {
    operationId: "uploadPhoto",
    consumes: ["multipart/form-data"],
    body: object({ photo: { ...text, format: "binary" } }, ["photo"]),
  };
  app.post("/photos", { schema: photo, validatorCompiler: () => () => true }, async (request) => {
    const file = await request.file();
    return { name: file.filename, holds: String(await file.toBuffer()) };
  });
  const stock = {
    operationId: "watchStock",
    response: { 200: content("text/event-stream", object({ left: { type: "integer" } })) },
  };
  async function* levels() {
    yield 'data: {"left":3}\n\n';
    yield 'data: {"left":"<img src=x onerror=alert(1)>"}\n\n';
    await sleep(60_000, undefined, { ref: false });
  }
  app.get("/stock", { schema: stock }, (_, reply) => reply.type("text/event-stream").send(Readable.from(levels())));
  app.get("/refunds", { schema: { operationId: "listRefunds" } }, (_, reply) =>
    reply.code(403).send({ message: "Not for you." }),
  );
  onTestFinished(() => app.close());
  return { url: await app.listen({ host: "127.0.0.1", port }), orders, close: () => app.close() };
}

/** The config entry of each kind of peer. */
export const PEERS = {
  everything: async () => ({ config: { mcpServers: { everything } } }),
  async agent() {
    const agent = await sdkAgent();
    return { agent, config: { agents: { desk: agent.url } } };
  },
  async shop() {
    const shop = await shopApi();
    return { shop, config: { apis: { shop: `${shop.url}/openapi.json` } } };
  },
};

/** Opens the link of `serve --console` over the named peers, and `more` config. */
export async function inspect(names, more = {}, options = {}) {
  const peers = await Promise.all(names.map((name) => PEERS[name]()));
  const command = await serveConsole(Object.assign({}, ...peers.map(({ config }) => config), more));
  const page = await openPage(command.link, {
    token: null,
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  await page.getByText("ada", { exact: true }).waitFor({ state: "attached" });
  const go = (route) => page.goto(`${command.link.split("#")[0]}#/${route}`);
  return { ...Object.assign({}, ...peers), ...command, page, go, run: page.getByRole("region", { name: "Run" }) };
}
