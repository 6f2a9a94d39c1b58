// No server is started. If one changes its tools, `toolnexus-gen update` makes these handlers fail to compile.
import assert from "node:assert/strict";
import { test } from "node:test";
import { OperationError } from "toolnexus-gen";
import { mock } from "toolnexus-gen/testing";
import { files, memory } from "./generated/index.js";
import { indexNotes } from "./index-notes.js";

test("a note becomes an entity", async () => {
  const disk = mock(files.contract, {
    searchFiles: () => ({ content: "/notes/tea.md" }),
    readTextFile: () => ({ content: "# Tea\n\n- Use soft water.\n" }),
  });
  const graph = mock(memory.contract, { createEntities: ({ entities }) => ({ entities }) });

  assert.deepEqual(await indexNotes(disk, graph), ["Tea"]);
  const entities = [{ name: "Tea", entityType: "note", observations: ["Use soft water."] }];
  assert.deepEqual(graph.$calls, [{ method: "createEntities", input: { entities } }]);
});

test("nothing is stored if a note cannot be read", async () => {
  const disk = mock(files.contract, {
    searchFiles: () => ({ content: "/notes/tea.md" }),
    readTextFile: (_, call) => call.fail("Access denied"),
  });
  const graph = mock(memory.contract);

  await assert.rejects(indexNotes(disk, graph), OperationError);
  assert.deepEqual(graph.$calls, []);
});
