import fs, { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { staleFiles } from "../../generator/output.js";
import { openProject } from "../../generator/project.js";
import { fakeServer } from "../support/http.js";
import { tempDir, writeFiles } from "../support/project.js";
import { card, contents, generateIn } from "./support.js";

const methods = ({ contracts }) =>
  Object.fromEntries(contracts[0].operations.map(({ name, method }) => [name, method]));
const stale = async (dir) => staleFiles(await openProject({ out: join(dir, "generated") }));

test("printing from the snapshots gives the same bytes, with the source gone", async () => {
  const dir = tempDir();
  const schema = '{"type":"object","properties":{"__proto__":{"enum":[1e999,-0]},"2":{},"1":{}}}';
  await generateIn(dir, { document: `{"tools":[{"name":"t","inputSchema":${schema}}]}` });
  const before = contents(dir);
  for (const file of ["peer.json", "generated/peer.ts", "generated/index.ts"]) rmSync(join(dir, file));
  expect(await stale(dir)).toHaveLength(2);
  await generateIn(dir);
  expect(contents(dir)).toEqual(before);
});

test("a checkout's line ends and byte order marks make nothing stale, but an edit does", async () => {
  const dir = tempDir();
  await generateIn(dir, { document: card("a") });
  const windows = Object.entries(contents(dir)).map(([file, text]) => [file, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
  writeFiles(join(dir, "generated"), Object.fromEntries(windows));
  expect(await stale(dir)).toEqual([]);
  expect((await generateIn(dir)).files.map(({ changed }) => changed)).toEqual([false, false, false]);
  writeFiles(dir, { "generated/a.ts": `${contents(dir)["a.ts"]}// edit` });
  expect(await stale(dir)).toEqual([join(dir, "generated/a.ts")]);
});

test.for(["a.ts", "a.contract.json", "index.ts"])("the user's own %s is never replaced", async (file) => {
  const dir = tempDir();
  writeFiles(dir, { [`generated/${file}`]: "{}" });
  await expect(generateIn(dir, { document: card("a") })).rejects.toThrow("was not written by toolnexus-gen");
  expect(contents(dir)).toEqual({ [file]: "{}" });
});

test("a method keeps its name when a rival arrives, and a peer keeps its files when it renames itself", async () => {
  const dir = tempDir();
  await generateIn(dir, { document: card("a", "get-user") });
  const later = await generateIn(dir, { document: card("renamed", "getUser", "get-user") });
  expect(methods(later)).toEqual({ "get-user": "getUser", getUser: expect.stringMatching(/^getUser_\w+$/) });
  expect(Object.keys(contents(dir))).toEqual(["a.contract.json", "a.ts", "index.ts"]);
});

test.for(["my-desk", "My_Desk"])("a name that another source holds is an error: %s", async (name) => {
  const dir = tempDir();
  await generateIn(dir, { document: card("My Desk") });
  const other = { document: card("b"), file: "other.json" };
  await expect(generateIn(dir, { ...other, name })).rejects.toThrow(/already held by .*peer\.json.*--name/);
  await generateIn(dir, { ...other, name: "second" });
  expect(contents(dir)["index.ts"]).toMatch(/createMyDeskClient.*createSecondClient/s);
});

test("only leaves out the definitions that no kept operation uses", async () => {
  const reply = (name) => ({ content: { "application/json": { schema: { $ref: `#/components/schemas/${name}` } } } });
  const path = (name) => ({ get: { operationId: name, responses: { 200: reply(name) } } });
  const schemas = { Cat: { type: "string" }, Dog: { type: "number" } };
  const paths = { "/cat": path("Cat"), "/dog": path("Dog") };
  const document = { openapi: "3.1.0", info: { title: "pets" }, paths, components: { schemas } };
  const dir = tempDir();
  const { contracts } = await generateIn(dir, { document, only: ["Cat"] });
  expect(Object.keys(contracts[0].$defs)).toEqual(["Cat"]);
  expect(await stale(dir)).toEqual([]);
  writeFiles(dir, { "generated/pets.ts": contents(dir)["pets.ts"].replace("= string", "= number") });
  expect(await stale(dir)).toHaveLength(1);
});

test("another peer at a known address does not replace the first", async () => {
  const { url } = await fakeServer(({ path }) => card(path.slice(-1)));
  const dir = tempDir();
  for (const name of ["a", "b"]) await generateIn(dir, { sources: [`${url}/card.json?agent=${name}`] });
  for (const name of ["c", "d"]) await generateIn(dir, { document: card(name, `skill-${name}`) });
  expect(contents(dir)["index.ts"].match(/create\w+/g)).toEqual(
    ["A", "B", "C", "D"].map((name) => `create${name}Client`),
  );
});

test("only keeps the operations that fit", async () => {
  const generated = await generateIn(tempDir(), { document: card("a", "get/a", "get_b", "put"), only: ["get*"] });
  expect(Object.keys(methods(generated))).toEqual(["get/a", "get_b"]);
});

test.for([
  ['"formatVersion": 1', '"formatVersion": 2', "Upgrade toolnexus-gen"],
  ['  "protocol"', '<<<<<<< HEAD\n  "protocol"', "merge conflict"],
  ['"name": "a"', '"name": "../a"', "is damaged"],
  ['"method": "greet"', '"method": "a(); b"', "cannot be a method's name"],
])("a snapshot with %j changed to %j is refused", async ([from, to, message]) => {
  const dir = tempDir();
  await generateIn(dir, { document: card("a") });
  writeFiles(dir, { "generated/a.contract.json": contents(dir)["a.contract.json"].replace(from, to) });
  await expect(generateIn(dir)).rejects.toThrow(message);
});

const overlay = (operations) => ({ generate: { peers: { a: { operations } } } });

test("an overlay applies offline, and taking it away restores the peer's own word", async () => {
  const dir = tempDir();
  await generateIn(dir, { document: card("a") });
  const plain = contents(dir);
  const output = { type: "object", properties: { mood: { enum: ["glad"] } }, required: ["mood"] };
  await generateIn(dir, { settings: overlay({ greet: { method: "hello", input: { type: "number" }, output } }) });
  expect(contents(dir)["a.ts"]).toMatch(/hello: .*HelloInput = number;.*mood: "glad";/s);
  expect(await stale(dir)).toEqual([]);
  await generateIn(dir, { settings: {} });
  expect(contents(dir)).toEqual(plain);
});

test("a new operation does not take a method that the overlay gave away", async () => {
  const dir = tempDir();
  const settings = overlay({ greet: { method: "hello" } });
  await generateIn(dir, { document: card("a"), settings });
  const later = await generateIn(dir, { document: card("a", "greet", "hello"), settings });
  expect(methods(later)).toEqual({ greet: "hello", hello: expect.stringMatching(/^hello_/) });
});

test.for([
  [{ grete: { method: "x" } }, 'Did you mean "greet"'],
  [{ greet: { method: "then" } }, "cannot be a method's name"],
  [{ greet: { method: "part" } }, "is also the method of"],
])("a faulty overlay is an error: %j", async ([operations, message]) => {
  const generating = generateIn(tempDir(), { document: card("a", "greet", "part"), settings: overlay(operations) });
  await expect(generating).rejects.toThrow(message);
});

test("a rename that fails half way leaves every file as it was", async () => {
  const dir = tempDir();
  await generateIn(dir, { document: card("a") });
  const before = contents(dir);
  writeFiles(dir, { "peer.json": card("a", "other"), "b.json": card("b") });
  const rename = fs.renameSync;
  const spy = vi.spyOn(fs, "renameSync").mockImplementation((from, to) => {
    if (to.endsWith("b.contract.json")) throw new Error("EBUSY: resource busy or locked, rename");
    rename(from, to);
  });
  onTestFinished(() => spy.mockRestore());
  const sources = [join(dir, "peer.json"), join(dir, "b.json")];
  await expect(generateIn(dir, { sources })).rejects.toThrow(/b\.contract\.json: EBUSY.*Nothing was changed/);
  expect(spy).toHaveBeenCalledTimes(4);
  expect(contents(dir)).toEqual(before);
});

test("a module is stale when its snapshot has changed, but not because another version printed the same", async () => {
  const dir = tempDir();
  await generateIn(dir, { document: card("a") });
  const files = contents(dir);
  writeFiles(dir, { "generated/a.ts": files["a.ts"].replace(/Digest: \w+/, "Digest: 0") });
  expect(await stale(dir)).toEqual([]);
  writeFiles(join(dir, "generated"), { ...files, "a.contract.json": files["a.contract.json"].replace(":9/", ":8/") });
  expect(await stale(dir)).toEqual([join(dir, "generated/a.ts")]);
});

test("a peer that is named like another's factory does not clash with it in the index", async () => {
  const dir = tempDir();
  for (const name of ["a", "create-a-client"]) await generateIn(dir, { document: card(name), file: `${name}.json` });
  expect(contents(dir)["index.ts"].match(/\bcreateAClient\b/g)).toHaveLength(1);
});

test("a source that only leaves empty is named in a warning", async () => {
  const dir = tempDir();
  writeFiles(dir, { "a.json": card("a", "get"), "b.json": card("b", "put") });
  const { warnings } = await generateIn(dir, { sources: [join(dir, "a.json"), join(dir, "b.json")], only: ["get"] });
  expect(warnings).toEqual(["b is left out: none of its operations fits --only."]);
});

test.for([
  ["desk.example/team", "start with https://"],
  ["card.json", "Check the path"],
])("the missing source %s gets the likely next step", async ([source, step]) => {
  await expect(generateIn(tempDir(), { sources: [source] })).rejects.toThrow(step);
});

test("a description that repeats the title is printed once", async () => {
  const dir = tempDir();
  await generateIn(dir, { document: { ...card("Desk"), description: "Desk" } });
  expect(contents(dir)["desk.ts"]).toContain("/** Desk */\nexport interface");
});
