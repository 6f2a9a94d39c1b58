// Indexes a folder of notes with two MCP servers from npm, through generated clients. In this folder:
//   npx tsx run.ts                       runs it on the real servers
//   npx tsx --test index-notes.test.ts   tests it on mocks
//   npx toolnexus-gen check              fails if a server has changed in a way that breaks it
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createFilesClient, createMemoryClient } from "./generated/index.js";
import { indexNotes } from "./index-notes.js";

const folder = await mkdtemp(join(tmpdir(), "notes-"));
await using files = createFilesClient({ cwd: import.meta.dirname });
await using memory = createMemoryClient({ env: { MEMORY_FILE_PATH: join(folder, "graph.jsonl") } });

console.log("indexed:", (await indexNotes(files, memory)).join(", "));

const { data } = await memory.searchNodes({ query: "toner" });
for (const { name, observations } of data.entities) console.log(`${name}: ${observations.join(" ")}`);

await rm(folder, { recursive: true });
