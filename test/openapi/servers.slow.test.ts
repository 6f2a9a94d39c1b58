// Generates a client from the document that a real server publishes, compiles a program against it, and runs that.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cli, linkPackages, project, tsx } from "../support/project.js";
import { compile } from "../support/truth.js";
import { fastifyApp } from "./fastify-app.js";

/** A Python that has FastAPI, uvicorn and python-multipart. `.ci/run` makes one. */
const python = process.env.FASTAPI_PYTHON;

async function fastApiApp() {
  const child = spawn(python, [join(import.meta.dirname, "fastapi_app.py")], { stdio: ["pipe", "pipe", "inherit"] });
  const [port] = await once(child.stdout, "data");
  return { url: `http://127.0.0.1:${Number(port)}`, close: () => void child.stdin.end() };
}

const PROGRAM = `import { createReadStream, openAsBlob } from "node:fs";
import createClient from "openapi-fetch";
import { createShelfClient } from "./generated/index.js";
import type { paths } from "./generated/shelf.paths.js";

const shelf = createShelfClient({ onMismatch: "throw" });
const ids: Record<string, number[]> = {};
const note = (key: string, ...books: { id: number }[]) => (ids[key] ??= []).push(...books.map(({ id }) => id));

const uploads = [];
for (const cover of [createReadStream("cover.png"), new File([await openAsBlob("cover.png")], "cover.png")]) {
  uploads.push((await shelf.upload({ body: { label: "é", cover } })).data);
}
for await (const event of shelf.events.stream()) if (event.type === "item") note("events", event.data);
note("lines", ...(await shelf.lines()).data);
for await (const { data } of shelf.linked.pages()) note("linked", ...data);
for await (const { data } of shelf.listBooks.pages()) note("cursor", ...data.books);
const error: unknown = await shelf.getBook({ id: 7 }).catch((thrown) => thrown);
const missing: number | false = shelf.getBook.isError(error, 404) && error.reply.data.missing;
const { data } = await createClient<paths>({ baseUrl: process.argv[2] ?? "" }).GET("/books", { params: { query: { after: 2 } } });
console.log(JSON.stringify({ uploads, ids, missing, fetched: data?.books[0]?.id }));
`;

test.for([
  ["Fastify, with OpenAPI 3", () => fastifyApp(true)],
  ["Fastify, with Swagger 2", () => fastifyApp(false)],
  ["FastAPI", python && fastApiApp],
])("%s: uploads, streams, typed failures and pages", async ([, start], { skip }) => {
  skip(!start, "FASTAPI_PYTHON is not set");
  const { url, close } = await start();
  onTestFinished(close);
  const size = 3 * 2 ** 20;
  const cwd = project({
    "main.ts": PROGRAM,
    "cover.png": new Uint8Array(size),
    "toolnexus.json": {
      generate: { peers: { shelf: { operations: { list_books: { pages: { cursor: "after", next: "next" } } } } } },
    },
  });
  linkPackages(cwd, ["openapi-fetch"]);
  expect(await cli([`${url}/openapi.json`, "--paths"], { cwd })).toMatchObject({ code: 0, stderr: "" });
  expect(await compile(cwd)).toEqual([]);
  const { stdout, stderr } = await tsx(["main.ts", url], { cwd });
  expect(stderr).toBe("");
  const [stored, all] = [{ label: "é", name: "cover.png", size }, [0, 1, 2]];
  expect(JSON.parse(stdout)).toEqual({
    uploads: [stored, stored],
    ids: { events: all, lines: all, linked: all, cursor: all },
    missing: 7,
    fetched: 2,
  });
});
