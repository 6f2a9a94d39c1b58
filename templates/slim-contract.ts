// What `--slim` leaves of a contract. In an API such as Stripe's every schema refers to the others, so that even one
// operation reaches most of them, and they would be most of a page's bundle.
import type { Contract, Operation } from "../runtime/client/contract.js";
import { bindingSchemas } from "../runtime/client/http-binding.js";
import { asObject, isObject, type JsonSchema, stringifyJson } from "../runtime/core/json.js";
import { markBigints } from "../runtime/schema/integers.js";
import { definitionName, mapSubschemas, standalone, walkSchema } from "../runtime/schema/walk.js";

type NamedSchemas = Record<string, JsonSchema>;

const PROSE = ["title", "description", "example", "examples", "$comment"];
/** The keywords that say what a value itself may be, with no look inside it. */
const SURFACE = ["type", "const", "enum", "$ref", "allOf", "anyOf", "oneOf"];
/** Replies are checked through this many references at least. */
const MIN_DEPTH = 2;
/** They are checked further while the definitions stay within this many characters, about 12 kB gzipped. */
const MAX_LENGTH = 100_000;

function withoutProse(schema: JsonSchema): JsonSchema {
  if (!isObject(schema)) return schema;
  const copy = mapSubschemas(schema, withoutProse);
  for (const keyword of PROSE) delete copy[keyword];
  return copy;
}

/** What `schema` says of a value itself. That is enough to tell a `null` that stands for an absent key, and a union's tag. */
function surfaceOf(schema: JsonSchema): JsonSchema {
  if (!isObject(schema)) return schema;
  const kept = Object.entries(schema).filter(([keyword]) => SURFACE.includes(keyword));
  return mapSubschemas(Object.fromEntries(kept), surfaceOf);
}

function eachWithoutProse(schemas: NamedSchemas): NamedSchemas {
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, withoutProse(schema)]));
}

function slimOperation({ input, output, http, ...rest }: Operation): Operation {
  const { stream, errors } = http ?? {};
  return {
    ...rest,
    input: input && withoutProse(input),
    output: output && withoutProse(output),
    http: http && {
      ...http,
      stream: stream && { ...stream, item: stream.item && withoutProse(stream.item) },
      errors: errors && eachWithoutProse(errors),
    },
  };
}

/** The definitions that `schemas` themselves refer to, except those that are `known`. */
function referredTo(schemas: unknown[], $defs: NamedSchemas, known: Map<string, unknown>): Map<string, JsonSchema> {
  const found = new Map<string, JsonSchema>();
  walkSchema(schemas, ({ $ref }) => {
    const name = definitionName($ref);
    if (name !== undefined && Object.hasOwn($defs, name) && !known.has(name)) found.set(name, $defs[name] ?? true);
  });
  return found;
}

/**
 * `contract` with no prose in its schemas, and with only the surface of the definitions that are far from any reply.
 * `depth` is the number of references through which replies are still checked, where that is not all of them.
 */
export function slimContract(whole: Contract): { contract: Contract; depth: number | undefined } {
  const operations = whole.operations.map(slimOperation);
  const all = eachWithoutProse(whole.$defs ?? {});
  // An input's definitions decide how it is sent, and one with a `bigint` how a reply is read.
  const ofInputs = asObject(standalone({ allOf: operations.map(({ input }) => input) }, all)).$defs;
  const maxLength = markBigints({ $defs: all }, whole.int64 === "bigint") ? Number.POSITIVE_INFINITY : MAX_LENGTH;

  const replies = operations.flatMap(({ output, learnt, http }) => [output, learnt?.output, ...bindingSchemas(http)]);
  const kept = new Map<string, JsonSchema>();
  let next = referredTo(replies, all, kept);
  let depth = 0;
  for (let length = 0; next.size > 0; depth++) {
    length += stringifyJson([...next]).length;
    if (depth >= MIN_DEPTH && length > maxLength) break;
    for (const [name, schema] of next) kept.set(name, schema);
    next = referredTo([...next.values()], all, kept);
  }
  const isCut = next.size > 0;
  while (next.size > 0) {
    const surfaces = Array.from(next, ([name, schema]) => [name, surfaceOf(schema)] as const);
    for (const [name, surface] of surfaces) kept.set(name, surface);
    next = referredTo(
      surfaces.map(([, surface]) => surface),
      all,
      kept,
    );
  }

  const $defs = { ...Object.fromEntries(kept), ...(ofInputs as NamedSchemas | undefined) };
  const http = whole.http && { ...whole.http, webhooks: undefined };
  return { contract: { ...whole, http, operations, $defs }, depth: isCut ? depth : undefined };
}
