// Generates from every saved card and tool list, and calls the generated clients. Their own hosts are never called.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { mock, serveMock } from "toolnexus-gen/testing";
import { expect, test } from "vitest";
import { sample } from "../../../runtime/schema/sample/sample.js";
import { standalone } from "../../../runtime/schema/walk.js";
import { cli, corpus, project } from "../../support/project.js";

const listed = (folder) =>
  readdirSync(join(corpus, folder)).flatMap((name) => (name.endsWith(".json") ? `${folder}/${name}` : []));
// A file with no test at all fails, so without the corpus there is one to skip.
const sources = corpus ? ["cards", "tools"].flatMap(listed) : ["the corpus"];

test.skipIf(!corpus).each(sources)("%s is mocked in process and on a port", async (source) => {
  const cwd = project();
  const { code, stderr } = await cli([join(corpus, source), "--name", "peer"], { cwd });
  if (/no usable interface/.test(stderr)) return expect(code).toBe(1);
  const { contract, createPeerClient } = await import(pathToFileURL(join(cwd, "generated/peer.ts")).href);
  await using server = await serveMock(contract);
  await using remote = createPeerClient({ url: server.url });
  await using local = mock(contract);

  const calls = contract.operations.map(({ method, input }) => [
    method,
    input ? sample(standalone(input, contract.$defs)) : "hi",
  ]);
  if (contract.protocol === "a2a" && calls.length !== 1) calls.push(["$send", "hi"]);
  for (const [method, input] of calls) {
    const [here, there] = [await local[method](input), await remote[method](input)];
    expect([method, there.data, there.text]).toEqual([method, here.data, here.text]);
  }
  expect(server.calls).toEqual(local.$calls);
  expect(server.calls.map(({ method }) => method)).toEqual(calls.map(([method]) => method));
});
