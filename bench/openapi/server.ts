// The API that the clients call, in a process of its own.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expose } from "../harness.js";
import { books } from "./library.js";

const bodies = new Map<string, string>();
const server = createServer((request, response) => {
  const count = request.url?.split("=").at(-1) ?? "";
  if (!bodies.has(count)) bodies.set(count, JSON.stringify(books(Number(count))));
  response.setHeader("content-type", "application/json").end(bodies.get(count));
});
await once(server.listen(0, "127.0.0.1"), "listening");
expose({ url: () => `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
