import { describe, expect, test } from "vitest";
import { discover } from "../../../runtime/protocols/discovery/discover.js";
import { rejection } from "../../support/http.js";
import { read, SHOP } from "../protocols/openapi/support.js";
import { PLACES } from "./support.js";

const { contract: shop } = await discover({ file: SHOP });
const file = { name: "é.png", mediaType: "image/png", bytes: new Uint8Array([0, 13, 255]) };

describe.each(Object.keys(PLACES))("an HTTP API %s", (place) => {
  const start = (handlers = {}) => PLACES[place](shop, handlers);

  test.each([
    ["listPets", { limit: 5, tags: ["a,b"], ids: [1, 2], sizes: ["s", "m"], words: ["x", "y"], theme: "a; b" }],
    ["listPets", { filter: { colour: "7", age: { min: 2 } }, where: { near: [1.5] }, "X-Trace": "a, b" }],
    ["deletePetsById", { id: "a/b é", id_query: 7 }],
    ["addPet", { body: { name: "Rex", nick: null, food: { kind: "dry", grams: 1 } } }],
    ["order", { body: { item: "1+1 & 2", count: 2, extras: ["a"], address: { city: "Köln" } } }],
    ["uploadPhotos", { id: "1", body: { cover: file, more: [file], caption: "12", year: 2020 } }],
    ["putPhoto", { id: "1", body: { mediaType: file.mediaType, bytes: file.bytes } }],
  ])("%s gets its input as it was given, and answers with a sample", async (method, input) => {
    const { client, calls } = await start();
    await client[method](input);
    expect(calls).toEqual([{ method, input }]);
  });

  test("every style of a path or query parameter comes back", async () => {
    const schemas = [
      { type: "integer" },
      { type: "array", items: { type: "string" } },
      { properties: { R: { type: "integer" } } },
    ];
    const values = [7, ["a,b", "c;d=e"], { R: 1 }];
    const styles = {
      path: ["simple", "label", "matrix"],
      query: ["form", "pipeDelimited", "deepObject"],
      header: ["simple"],
    };
    const cases = Object.entries(styles).flatMap(([where, list]) =>
      list.flatMap((style) =>
        [true, false].flatMap((explode) => schemas.map((schema) => ({ name: "v", in: where, style, explode, schema }))),
      ),
    );
    const paths = cases.map((p, i) => [`/${i}${p.in === "path" ? "/{v}" : ""}`, { get: { parameters: [p] } }]);
    const { contract } = read({ paths: Object.fromEntries(paths) });
    const { client, calls } = await PLACES[place](contract);
    // A header has no way to escape a comma.
    const inputs = cases.map((p, i) => ({ v: p.in === "header" && i % 3 === 1 ? ["a", "b"] : values[i % 3] }));
    for (const [i, { method }] of contract.operations.entries()) await client[method](inputs[i]);
    expect(calls.map(({ input }) => input)).toEqual(inputs);
  });

  test("replies have the document's status, or the handler's", async () => {
    const { client } = await start({
      addPet: ({ body }) => ({ id: "1", name: body.name }),
      getPet: () => undefined,
      getPhoto: (_, call) => call.reply({ files: [file], headers: { ETag: "1" } }),
      order: () => "12",
    });
    expect(await client.addPet({ body: { name: "Rex" } })).toMatchObject({
      data: { name: "Rex" },
      metadata: { status: 201 },
    });
    expect(await client.getPet({ id: "1" })).toMatchObject({ data: undefined, metadata: { status: 204 } });
    expect(await client.getPhoto({ id: "1" })).toMatchObject({ files: [file], metadata: { headers: { etag: "1" } } });
    expect((await client.order({ body: { item: "a" } })).data).toBe("12");
  });

  test("a failure is an HttpError", async () => {
    const { client } = await start({
      getPet: (_, call) => call.fail("Gone", { status: 429, data: { left: 0 }, headers: { "Retry-After": "2" } }),
      listPets: () => Promise.reject(new Error("Out of order")),
    });
    const error = await rejection(client.getPet({ id: "1" }, { retries: 0 }));
    expect(error).toMatchObject({ name: "HttpError", status: 429, retryAfter: 2000, reply: { data: { left: 0 } } });
    await expect(client.listPets()).rejects.toThrow("HTTP 500: Out of order");
  });

  test("an input that does not fit reaches no handler", async () => {
    const { client, calls } = await start();
    await expect(client.listPets({ limit: 0 })).rejects.toThrow(/limit/);
    await expect(client.addPet({ body: { name: "a", food: { kind: "wet", grams: 1 } } })).rejects.toThrow(/food/);
    await expect(client.getPet({ id: ".." })).rejects.toThrow(/cannot be empty/);
    expect(calls).toEqual([]);
  });
});

test("on a port, any HTTP client is answered, under the server's path too", async () => {
  const { url } = await PLACES["on a port"](shop);
  const json = { "content-type": "application/json" };
  const requests = [
    ["/v1/pets/1"],
    ["/nothing"],
    ["/orders"],
    ["/pets?limit=many"],
    ["/pets/%E9"],
    ["/pets", { method: "POST", headers: json, body: "{" }],
    ["/pets", { method: "POST", body: '{"name":"a"}' }],
    ["/pets", { headers: { origin: "http://elsewhere.test" } }],
  ];
  const statuses = await Promise.all(requests.map(async ([path, init]) => (await fetch(url + path, init)).status));
  expect(statuses).toEqual([200, 404, 405, 400, 400, 400, 400, 403]);
});

test.each([
  [{ type: "string" }, { type: "array", items: { enum: ["a", "b"] } }, "other", ["a", "b"]],
  [{ type: "string", enum: ["all"] }, { type: "integer" }, "all", 5],
])("a parameter that is %j or %j gets either as it was given", async (first, second, ...values) => {
  const schema = { oneOf: [first, second] };
  const { contract } = read({ paths: { "/": { get: { parameters: [{ name: "v", in: "query", schema }] } } } });
  const { client, calls } = await PLACES["on a port"](contract);
  const inputs = values.map((v) => ({ v }));
  for (const input of inputs) await client.get(input);
  expect(calls.map(({ input }) => input)).toEqual(inputs);
});

test("a literal path outranks a template", async () => {
  const { contract } = read({ paths: { "/a/{id}": { get: {} }, "/a/mine": { get: {} }, "/a/{id}.json": { get: {} } } });
  const { url, calls } = await PLACES["on a port"](contract);
  for (const path of ["/a/mine", "/a/1.json", "/a/1"]) await fetch(url + path);
  expect(calls.map(({ method }) => method)).toEqual(["getAMine", "getAByIdJson", "getAById"]);
});
