// The fast path of a check. Ajv is only ever trusted to say that a value fits: for any other value, and for any schema
// that it might read otherwise, the interpreter decides, and finds the words.
import type { Ajv2020 } from "ajv/dist/2020.js";
import { isNode } from "#platform";
import type { JsonSchema, SchemaObject } from "../core/json.js";
import { asList, asObject, isObject } from "../core/json.js";
import { backtracks, CheckBudget } from "./bounds.js";
import { mapSubschemas } from "./walk.js";

/** Gives the schema that a `$ref` names, if any. */
export type Resolve = (ref: string) => JsonSchema | undefined;

type Follow = (ref: string, value: unknown) => boolean;
type Validate = (this: Follow, value: unknown) => boolean;

// Loading Ajv takes about this long, so a check first spends as much without it.
const HOT_MS = 25;
// An instance of Ajv keeps all that it has compiled, for as long as any of that is in use.
const COMPILED_PER_INSTANCE = 100;
const KEPT = /* @__PURE__ */ new Set(
  /* @__PURE__ */ `type const enum required properties patternProperties additionalProperties propertyNames prefixItems items allOf anyOf
  oneOf not if then else pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems
  minProperties maxProperties`.split(/\s+/),
);
const REFUSED = /^(multipleOf|uniqueItems|contains|dependent.*|unevaluated.*)$/;

let library: Pick<typeof import("ajv/dist/2020.js"), "Ajv2020" | "_"> | undefined;
let loading: Promise<void> | undefined;
let current: { ajv: Ajv2020; compiled: number } | undefined;

/** Loads Ajv, on Node alone: other platforms often forbid generated code, and count every byte. */
export function loadAjv(): Promise<void> | undefined {
  if (!isNode) return undefined;
  loading ??= import("ajv/dist/2020.js").then(
    ({ Ajv2020, _ }) => {
      library = { Ajv2020, _ };
    },
    // The interpreter goes on alone.
    () => {},
  );
  return loading;
}

function compile(schema: SchemaObject): Validate {
  if (!current || current.compiled++ >= COMPILED_PER_INSTANCE) {
    const options = { strict: false, meta: false, validateSchema: false, messages: false, passContext: true } as const;
    const { Ajv2020, _ } = library as NonNullable<typeof library>;
    const ajv = new Ajv2020({ ...options, logger: false, code: { optimize: false } });
    // The keywords that need these are never compiled. With them, Ajv tries a union's members past the one that fits.
    Object.assign(ajv.opts, { unevaluated: false, dynamicRef: false });
    // References are followed by us, so that each definition is compiled once, and only when a value reaches it.
    ajv.addKeyword({ keyword: "follow", code: (at) => at.pass(_`this(${at.schemaCode}, ${at.data})`) });
    current = { ajv, compiled: 1 };
  }
  return current.ajv.compile(schema);
}

/** Whether Ajv reads the keywords of `schema` itself as the interpreters do, and in a bounded time. */
function isCompilable(schema: SchemaObject): boolean {
  const keys = [...asList(schema.required), ...Object.keys(asObject(schema.properties))] as string[];
  const isSimple = (member: unknown) => member === null || !/^(object|bigint)$/.test(typeof member);
  return (
    !Object.keys(schema).some((keyword) => REFUSED.test(keyword)) &&
    !keys.some((key) => key in Object.prototype) &&
    [schema.const, ...asList(schema.enum)].every(isSimple) &&
    !backtracks(schema)
  );
}

/** Compiles schemas under one reading. Every check that reaches a definition uses the same function. */
export class Compiler {
  readonly #read: (schema: SchemaObject) => SchemaObject;
  readonly #functions = new WeakMap<SchemaObject, Validate>();

  /** `read` gives those of a normal schema's own keywords that are to be checked. */
  constructor(read = (schema: SchemaObject) => schema) {
    this.#read = read;
  }

  /** Whether `value` fits. Ajv must be loaded. Throws where it cannot tell. */
  fits(start: JsonSchema, value: unknown, resolve: Resolve): boolean {
    const budget = new CheckBudget(value);
    const followed = new Map<string, Validate>();
    const follow: Follow = (ref, item) => {
      budget.follow();
      let validate = followed.get(ref);
      if (!validate) {
        validate = this.#functionOf(resolve(ref));
        followed.set(ref, validate);
      }
      return validate.call(follow, item);
    };
    return this.#functionOf(start).call(follow, value);
  }

  #functionOf(schema: JsonSchema | undefined): Validate {
    if (!isObject(schema)) return () => schema !== false;
    let validate = this.#functions.get(schema);
    if (!validate) {
      validate = compile(this.#translate(schema) as SchemaObject);
      this.#functions.set(schema, validate);
    }
    return validate;
  }

  #translate(given: JsonSchema): JsonSchema {
    if (!isObject(given)) return given;
    const schema = this.#read(given);
    if (!isCompilable(schema)) throw new Error("The schema is left to the interpreter.");
    const kept = Object.entries(schema).filter(([keyword, value]) => KEPT.has(keyword) && value !== undefined);
    const result = mapSubschemas(Object.fromEntries(kept), (sub) => this.#translate(sub));
    return schema.$ref === undefined ? result : { ...result, follow: schema.$ref };
  }
}

/** `interpret`, which gives way to `fits` once it has been run for long. `fitting` is its result for a value that fits. */
export function withHotPath<T>(
  interpret: (value: unknown) => T,
  fits: (value: unknown) => boolean,
  fitting: T,
): (value: unknown) => T {
  let spent = 0;
  let compiles = true;
  return (value) => {
    if (spent >= HOT_MS && compiles && library) {
      try {
        if (fits(value)) return fitting;
      } catch {
        compiles = false;
      }
    }
    const started = performance.now();
    const result = interpret(value);
    // One long check shows no hot path.
    spent += Math.min(performance.now() - started, HOT_MS / 10);
    if (spent >= HOT_MS) void loadAjv();
    return result;
  };
}
