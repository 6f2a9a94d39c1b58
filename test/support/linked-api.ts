import { createHash } from "node:crypto";

const word = (...seed) => createHash("sha1").update(seed.join()).digest("hex").slice(0, 8);

/**
 * An OpenAPI document whose `size` schemas all reach each other, as Stripe's do. `get<i>` gives `Thing<i>`, whose keys
 * `link1` to `link5` each hold the id of another thing, or that thing.
 */
export function linkedApi(size) {
  const ref = (i) => ({ $ref: `#/components/schemas/Thing${i % size}` });
  const thing = (i) => {
    const links = [1, 2, 3, 4, 5].map((n) => [`link${n}`, { anyOf: [{ type: "string" }, ref(i * 5 + n)] }]);
    const fields = [1, 2, 3, 4, 5].map((n) => [
      `f${word(i, n)}`,
      { type: "string", description: `About ${word(n, i)} and ${word(n, i, n)}.` },
    ]);
    const named = { id: { type: "integer", format: "int64" }, description: { type: "string" } };
    return { type: "object", properties: { ...named, ...Object.fromEntries([...links, ...fields]) }, required: ["id"] };
  };
  const path = (i) => {
    const content = { "application/json": { schema: ref(i) } };
    return { get: { operationId: `get${i}`, responses: { 200: { description: "Found", content } } } };
  };
  const each = (name, make) => Object.fromEntries(Array.from({ length: size }, (_, i) => [name + i, make(i)]));
  return {
    openapi: "3.1.0",
    info: { title: "shop", version: "1" },
    servers: [{ url: "https://shop.example" }],
    paths: each("/things/", path),
    components: { schemas: each("Thing", thing) },
  };
}
