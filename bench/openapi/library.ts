const text = { type: "string" };
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });

/** A small API whose schemas have references and nullable keys, as real ones do. */
export const LIBRARY = {
  openapi: "3.0.3",
  paths: {
    "/shelves/{shelf}/books": {
      get: {
        operationId: "listBooks",
        parameters: [
          { name: "shelf", in: "path", required: true, schema: text },
          { name: "limit", in: "query", schema: { type: "integer" } },
        ],
        responses: { 200: { content: { "application/json": { schema: { type: "array", items: ref("Book") } } } } },
      },
    },
  },
  components: {
    schemas: {
      Author: { type: "object", required: ["name"], properties: { name: text } },
      Book: {
        type: "object",
        required: ["id", "title"],
        properties: { id: { type: "integer" }, title: text, author: { allOf: [ref("Author")], nullable: true } },
      },
    },
  },
};

export const books = (count: number) =>
  Array.from({ length: count }, (_, id) => ({ id, title: `Book ${id}`, author: { name: "Anon" } }));
