const text = { type: "string" };
const number = { type: "number" };
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const list = (items: object) => ({ type: "array", items });
const record = (properties: object) => ({ type: "object", required: Object.keys(properties), properties });

const listing = (operationId: string, item: string) => ({
  get: {
    operationId,
    parameters: [
      { name: "shelf", in: "path", required: true, schema: text },
      { name: "limit", in: "query", schema: { type: "integer" } },
    ],
    responses: { 200: { content: { "application/json": { schema: list(ref(item)) } } } },
  },
});

/** A small API whose schemas have references, unions and nullable keys, as real ones do. */
export const LIBRARY = {
  openapi: "3.0.3",
  paths: {
    "/shelves/{shelf}/books": listing("listBooks", "Book"),
    "/shelves/{shelf}/loans": listing("listLoans", "Loan"),
    "/shelves/{shelf}/reviews": listing("listReviews", "Review"),
    "/shelves/{shelf}/events": listing("listEvents", "Event"),
    "/shelves/{shelf}/vectors": listing("listVectors", "Vector"),
  },
  components: {
    schemas: {
      Author: record({ name: text }),
      Book: {
        type: "object",
        required: ["id", "title"],
        properties: { id: { type: "integer" }, title: text, author: { allOf: [ref("Author")], nullable: true } },
      },
      Loan: record({ id: text, book: text, reader: text, renewals: list(text) }),
      Review: record({ by: ref("Author"), text }),
      Event: { oneOf: [ref("Lent"), ref("Moved"), ref("Lost")] },
      Lent: record({ kind: { enum: ["lent"] }, at: text, to: ref("Author") }),
      Moved: record({ kind: { enum: ["moved"] }, at: text, labels: { type: "object", additionalProperties: text } }),
      Lost: record({ kind: { enum: ["lost"] }, at: text, fine: number }),
      Vector: list(number),
    },
  },
};

const longId = (seed: number) => String(1234567890123456789n + BigInt(seed) * 7919n);
const details = [
  { kind: "lent", to: { name: "Anon" } },
  { kind: "moved", labels: { from: "a", to: "b" } },
  { kind: "lost", fine: 2.5 },
];

/** The item at each place of each list, by the last segment of its path. */
const ITEMS = {
  books: (id: number) => ({ id, title: `Book ${id}`, author: { name: "Anon" } }),
  loans: (id: number) => ({ id: longId(id), book: longId(id * 3), reader: longId(id * 5), renewals: [longId(id * 7)] }),
  reviews: (id: number) => ({
    by: { name: `Zoë ${id}` },
    text: "Très bien écrit, “à lire”. 面白い本です。\n".repeat(8),
  }),
  events: (id: number) => ({ ...details[id % 3], at: new Date(id * 1e9).toISOString() }),
  vectors: (id: number) => Array.from({ length: 8 }, (_, i) => Math.sin(id * 8 + i)),
};

export type ListName = keyof typeof ITEMS;

export const items = (name: ListName, count: number) => Array.from({ length: count }, (_, id) => ITEMS[name](id));
