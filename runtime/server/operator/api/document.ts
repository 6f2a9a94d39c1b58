import type { JsonObject } from "../../../core/json.js";
import { type ApiArea, type ApiOperation, count, object, ref, text } from "./area.js";
import { CALLS } from "./calls.js";
import { PEERS } from "./peers.js";
import { TASKS } from "./tasks.js";

const AREAS: ApiArea[] = [TASKS, PEERS, CALLS];

/** Every operation, by its id. */
export const OPERATIONS: Record<string, ApiOperation> = Object.assign({}, ...AREAS.map((area) => area.operations));

/** The named shapes, where `ref` points. */
export const COMPONENTS = {
  schemas: Object.assign(
    { Refusal: object({ error: { ...object({ code: count(), message: text() }), additionalProperties: true } }) },
    ...AREAS.map((area) => area.schemas),
  ),
  securitySchemes: { bearer: { type: "http", scheme: "bearer", description: "Whatever `operator.auth` accepts." } },
};

function operationObject(operationId: string, operation: ApiOperation): JsonObject {
  const { path, summary, parameters = {}, body, reply, streams } = operation;
  const json = (schema: unknown) => ({ "application/json": { schema } });
  return {
    operationId,
    summary,
    parameters: Object.entries(parameters).map(([name, { description, ...schema }]) => {
      const required = path.includes(`{${name}}`);
      return { name, in: required ? "path" : "query", required, description, schema };
    }),
    requestBody: body && { required: Array.isArray(body.required) && body.required.length > 0, content: json(body) },
    responses: {
      200: { description: "Done.", content: streams ? { "text/event-stream": { schema: reply } } : json(reply) },
      default: { description: "Refused.", content: json(ref("Refusal")) },
    },
  };
}

/** The OpenAPI document of the operator's API, as it is served at `url`. */
export function operatorDocument(url: string): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const [id, operation] of Object.entries(OPERATIONS)) {
    const { path, method } = operation;
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationObject(id, operation) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Operator", description: "What the staff of a served agent can see and do.", version: "1" },
    servers: [{ url }],
    security: [{ bearer: [] }],
    paths,
    components: COMPONENTS,
  };
}
