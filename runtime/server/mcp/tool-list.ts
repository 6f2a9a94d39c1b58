// Tools as `tools/list` shows them. The SDKs' clients refuse a whole list for one tool that bends the rules, and a
// gateway's tools are other people's, so each is brought within them.
import type { Tool as McpTool } from "@modelcontextprotocol/server";
import {
  asObject,
  asTexts,
  defined,
  isObject,
  type JsonObject,
  type JsonSchema,
  type SchemaObject,
} from "../../core/json.js";
import type { Tool } from "../../core/tool.js";
import { resolveRef, walkSchema } from "../../schema/walk.js";

const described = new WeakMap<Tool, McpTool>();

function tidy(schema: SchemaObject): SchemaObject {
  const { properties, required } = schema;
  const asSchema = (value: unknown) => (value === false ? { not: {} } : asObject(value));
  return defined({
    ...schema,
    properties: isObject(properties)
      ? Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, asSchema(value)]))
      : undefined,
    required: Array.isArray(required) ? asTexts(required) : undefined,
  });
}

function outputSchema(schema: JsonSchema | undefined): SchemaObject | undefined {
  if (!isObject(schema)) return undefined;
  let whole = true;
  walkSchema(schema, ({ $ref }) => {
    if (typeof $ref === "string" && resolveRef(schema, $ref) === undefined) whole = false;
  });
  return whole ? tidy(schema) : undefined;
}

function annotations({ annotations, idempotent }: Tool): JsonObject | undefined {
  const fits = ([key, value]: [string, unknown]) =>
    key === "title" ? typeof value === "string" : !key.endsWith("Hint") || typeof value === "boolean";
  const entries = Object.entries({ idempotentHint: idempotent, ...annotations }).filter(fits);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** One entry of the list. */
export function describeTool(tool: Tool): McpTool {
  let entry = described.get(tool);
  if (!entry) {
    entry = defined({
      name: tool.name,
      title: tool.title,
      description: tool.description,
      inputSchema: { ...tidy(tool.inputSchema), type: "object" },
      // The SDKs' clients throw away a result that does not fit, though the call has succeeded.
      outputSchema: tool.outputMayDiffer ? undefined : outputSchema(tool.outputSchema),
      annotations: annotations(tool),
    }) as McpTool;
    described.set(tool, entry);
  }
  return entry;
}
