// The run that every contender does.
import { z } from "zod";

export const CALLS = 9;
export const WORDS = Array.from({ length: 100 }, (_, i) => `word${i} `);
export const ANSWER = WORDS.join("");

/** How many calls have run with the right arguments. */
export const counter = { calls: 0 };

/** Tools with four arguments each, as zod and as ready JSON Schema. */
export function toolSpecs(count: number) {
  return Array.from({ length: count }, (_, i) => {
    const schema = z.object({
      query: z.string().describe("What to look for."),
      limit: z.number().describe("The most results."),
      exact: z.boolean(),
      tags: z.array(z.string()),
    });
    const { $schema: _draft, ...json } = z.toJSONSchema(schema);
    const run = (args: { query: string; limit: number }) => {
      if (args.limit === i) counter.calls++;
      return `Results for ${args.query}.`;
    };
    return { name: `tool_${i}`, description: `Searches collection number ${i}.`, schema, json, run };
  });
}
