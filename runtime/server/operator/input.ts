import { asObject, type JsonObject } from "../../core/json.js";
import { type AdaptedSchema, adaptSchema } from "../../schema/adapt.js";
import { TaskError } from "../../tasks/errors.js";
import { type ApiOperation, object } from "./api/area.js";
import { COMPONENTS } from "./api/document.js";

const checks = new WeakMap<ApiOperation, AdaptedSchema>();

/** A query's text as the types of an operation's parameters. What does not convert is left for the check to refuse. */
export function readQuery({ parameters = {} }: ApiOperation, query: URLSearchParams | undefined): JsonObject {
  const entries = [...new Set(query?.keys())].map((name) => {
    const { type } = asObject(parameters[name]);
    const values = query?.getAll(name) ?? [];
    if (type === "array") return [name, values.flatMap((value) => value.split(","))];
    const [value = ""] = values;
    if (values.length > 1) return [name, values];
    return [name, type === "integer" && /^\d{1,15}$/.test(value) ? Number(value) : value];
  });
  return Object.fromEntries(entries);
}

/** Throws unless `input`, the parameters by name and `body`, is what the document says of the operation. */
export async function checkInput(operation: ApiOperation, input: object): Promise<void> {
  const { path, parameters = {}, body } = operation;
  const all = body ? { ...parameters, body } : parameters;
  let check = checks.get(operation);
  if (!check) {
    const isRequired = (name: string) => name === "body" || path.includes(`{${name}}`);
    const fields = Object.entries(all).map(([name, schema]) => [isRequired(name) ? name : `${name}?`, schema]);
    check = adaptSchema({ ...object(Object.fromEntries(fields)), components: COMPONENTS }, "input", path);
    checks.set(operation, check);
  }
  const { problem } = await check.parse(input);
  if (problem !== undefined) throw new TaskError("INVALID_PARAMS", problem);
}
