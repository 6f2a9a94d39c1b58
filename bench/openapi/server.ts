// The API that the clients call, in a process of its own.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expose } from "../harness.js";
import { items, type ListName } from "./library.js";

const bodies = new Map<string, Buffer>();
const server = createServer((request, response) => {
  const { url = "" } = request;
  const [name, count] = url.slice(url.lastIndexOf("/") + 1).split("?limit=");
  if (!bodies.has(url)) bodies.set(url, Buffer.from(JSON.stringify(items(name as ListName, Number(count)))));
  response.setHeader("content-type", "application/json").end(bodies.get(url));
});
await once(server.listen(0, "127.0.0.1"), "listening");
expose({ url: () => `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
