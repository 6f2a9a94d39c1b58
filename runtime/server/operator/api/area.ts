// How one area of the operator's API is described. The OpenAPI document, the routes and the checks of requests are all
// made from this, and the types from the document.
import type { SchemaObject } from "../../../core/json.js";

/** One operation. Its key in `ApiArea.operations` is its `operationId`, and so the client's method. */
export interface ApiOperation {
  method: "GET" | "POST" | "DELETE";
  /** Below `/operator/api`. */
  path: string;
  summary: string;
  /** Those that `path` names in braces are in the path, and the rest in the query. */
  parameters?: Record<string, SchemaObject>;
  /** A JSON body. */
  body?: SchemaObject;
  /** The JSON reply, or with `streams` each server-sent event. */
  reply: SchemaObject;
  streams?: boolean;
}

/** Some operations, and the named shapes that they add. */
export interface ApiArea {
  operations: Record<string, ApiOperation>;
  schemas: Record<string, SchemaObject>;
}

/** The shape that some area names `name`. */
export const ref = (name: string): SchemaObject => ({ $ref: `#/components/schemas/${name}` });

const described =
  (schema: SchemaObject) =>
  (description?: string): SchemaObject =>
    description === undefined ? schema : { ...schema, description };

export const text = described({ type: "string" });
export const flag = described({ type: "boolean" });
export const count = described({ type: "integer", minimum: 0 });
export const time = described({ type: "string", format: "date-time" });
export const anyJson = described({});
export const anyObject = described({ type: "object", additionalProperties: true });
export const listOf = (items: SchemaObject, description?: string) => described({ type: "array", items })(description);
export const oneOf = (names: readonly string[], description?: string) =>
  described({ type: "string", enum: [...names] })(description);

/** An object with these fields and no others. One whose name ends in `?` is optional. */
export function object(fields: Record<string, SchemaObject>, description?: string): SchemaObject {
  const properties = Object.fromEntries(
    Object.entries(fields).map(([name, field]) => [name.replace(/\?$/, ""), field]),
  );
  const required = Object.keys(fields).filter((name) => !name.endsWith("?"));
  return described({ type: "object", properties, required, additionalProperties: false })(description);
}

/** One member of a union, which is known by its `type`. */
export const tagged = (type: string, description: string, fields: Record<string, SchemaObject>) =>
  object({ type: { type: "string", const: type }, ...fields }, description);
