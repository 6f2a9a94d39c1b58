/** A synthetic tool list: nested objects, enums, unions, maps and a recursive definition. Half have an output schema. */
export function tools(count) {
  const Node = {
    type: "object",
    properties: { label: { type: "string" }, children: { type: "array", items: { $ref: "#/$defs/Node" } } },
    required: ["label"],
  };
  const row = (i) => ({
    type: "object",
    properties: { id: { type: "string" }, [`score${i}`]: { type: ["number", "null"] } },
  });
  return Array.from({ length: count }, (_, i) => ({
    name: `find_records_${i}`,
    description: `Finds the records of collection ${i} that fit a filter, newest first.`,
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "The words to look for." },
        limit: { type: "integer", minimum: 1, maximum: 100, default: 20 },
        order: { enum: ["newest", "oldest", `field${i}`] },
        filter: {
          type: "object",
          properties: {
            owner: { anyOf: [{ type: "string" }, { type: "number" }] },
            tags: { type: "array", items: { type: "string" } },
          },
        },
        labels: { type: "object", additionalProperties: { type: "string" } },
        tree: { $ref: "#/$defs/Node" },
      },
      required: ["query"],
      $defs: { Node },
    },
    ...(i % 2 === 0 && {
      outputSchema: { type: "object", properties: { rows: { type: "array", items: row(i) } }, required: ["rows"] },
    }),
  }));
}
