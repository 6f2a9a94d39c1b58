import type { JsonSchema, SchemaObject } from "../contract/contract.js";
import { isSchema, mapSubschemas, pointerKeys, walkSchema } from "../contract/schema.js";
import { asList, asObject, asText, isObject } from "../core/json.js";
import { shortHash } from "../core/text.js";
import type { Document } from "./document.js";
import { fileSchema, isBinary, orNull, plainKeywords, taggedBranches } from "./keywords.js";

/** Where a schema is used. An input has no `readOnly` keys, an output no `writeOnly` ones, and a form holds files. */
export type Use = "output" | "input" | "form";

/** A schema that references lead to. */
interface Shared {
  name: string;
  schema: JsonSchema;
  users: Shared[];
  /** It, or a schema that it reaches, differs between input and output. */
  oneWay: boolean;
  /** It, or a schema that it reaches, holds raw bytes. */
  binary: boolean;
  names: Partial<Record<Use, string>>;
}

const SUFFIXES = { output: "", input: "Input", form: "Form" };
const SAME_VALUE = /^(allOf|anyOf|oneOf|then|else)$/;
const NONE: readonly string[] = [];

/** Turns a document's schemas into plain JSON Schema, and gathers those that they refer to as `$defs`. */
export class Schemas {
  readonly #document: Document;
  readonly #old: boolean;
  readonly #shared = new Map<string, Shared>();
  readonly #taken: Set<string>;
  readonly #wanted: { name: string; shared: Shared; use: Use }[] = [];

  constructor(document: Document, old: boolean) {
    this.#document = document;
    this.#old = old;
    this.#taken = new Set(Object.keys(asObject(asObject(document.root.components).schemas)));
  }

  /** `schema` for one use. Anything that is not a schema accepts every value. */
  convert(schema: unknown, use: Use): JsonSchema {
    return this.#convert(isSchema(schema) ? schema : {}, use, undefined, NONE);
  }

  /** Every schema that the converted ones refer to, by name. */
  definitions(): Record<string, JsonSchema> | undefined {
    const entries: [string, JsonSchema][] = [];
    // The list grows on the way, so a chain of references of any length needs no stack.
    for (const { name, shared, use } of this.#wanted) {
      entries.push([name, this.#convert(shared.schema, use, shared.schema, NONE)]);
    }
    return entries.length > 0 ? Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1))) : undefined;
  }

  /** `owner` is the shared schema that `given` is part of, and `outer` the keys that are hidden around it. */
  #convert(given: JsonSchema, use: Use, owner: JsonSchema | undefined, outer: readonly string[]): JsonSchema {
    if (!isObject(given)) return given;
    if (use === "form" && isBinary(given)) return fileSchema(given.description);
    const plain = plainKeywords(given, this.#old);
    const hidden = plain.properties || plain.allOf ? [...outer, ...this.#hiddenKeys(given, use)] : outer;
    if (hidden.length > 0) hide(plain, new Set(hidden));
    for (const union of given.discriminator ? ["oneOf", "anyOf"] : NONE) {
      if (plain[union]) plain[union] = taggedBranches(this.#document, given.discriminator, asList(plain[union]));
    }
    if (given === owner && Array.isArray(plain.allOf)) plain.allOf = plain.allOf.map((part) => this.#base(part, owner));
    const result = mapSubschemas(plain, (inner, keyword) =>
      this.#convert(inner, use, owner, SAME_VALUE.test(keyword) ? hidden : NONE),
    );
    if (typeof result.$ref === "string") {
      const name = this.#nameOf(result.$ref, use);
      if (name === undefined) delete result.$ref;
      else result.$ref = `#/$defs/${name}`;
    }
    return given.nullable === true ? orNull(result) : result;
  }

  /** A parent that lists `child` in its own union is taken in without that union, which would never end. */
  #base(part: unknown, child: JsonSchema): unknown {
    const { oneOf, anyOf, ...base } = this.#document.follow(part) ?? {};
    const isChild = (branch: unknown) => this.#document.target(asText(asObject(branch).$ref) ?? "") === child;
    return asList(oneOf ?? anyOf).some(isChild) ? base : part;
  }

  #hiddenKeys(schema: SchemaObject, use: Use): string[] {
    const flag = use === "output" ? "writeOnly" : "readOnly";
    const keys: string[] = [];
    for (const part of this.#document.parts(schema)) {
      const properties = asObject(part.properties);
      for (const key in properties) {
        const property = asObject(properties[key]);
        const sources = property.$ref || property.allOf ? this.#document.parts(property) : [property];
        if (sources.some((source) => source[flag] === true)) keys.push(key);
      }
    }
    return keys;
  }

  /** The name of a reference's target for one use. Uses that would give the same schema share it. */
  #nameOf(ref: string, asked: Use): string | undefined {
    const shared = this.#explore(ref);
    if (!shared) {
      this.#document.dangling(ref, "its type is unknown");
      return undefined;
    }
    const use = asked === "form" && shared.binary ? "form" : asked !== "output" && shared.oneWay ? "input" : "output";
    if (shared.names[use] === undefined) {
      const name = use === "output" ? shared.name : this.#freeName(shared.name + SUFFIXES[use], shared.name);
      shared.names[use] = name;
      this.#wanted.push({ name, shared, use });
    }
    return shared.names[use];
  }

  #freeName(wanted: string, key: string): string {
    let name = wanted;
    while (this.#taken.has(name)) name += `_${shortHash(key)}`;
    this.#taken.add(name);
    return name;
  }

  /** Finds all that `start` reaches, and passes what is found in each schema back to those that use it. */
  #explore(start: string): Shared | undefined {
    const found: Shared[] = [];
    const first = this.#share(start, found);
    const marked: Shared[] = [];
    for (const shared of found) {
      walkSchema(shared.schema, (schema) => {
        shared.oneWay ||= schema.readOnly === true || schema.writeOnly === true;
        shared.binary ||= isBinary(schema);
        const used = typeof schema.$ref === "string" ? this.#share(schema.$ref, found) : undefined;
        used?.users.push(shared);
        shared.oneWay ||= used?.oneWay === true;
        shared.binary ||= used?.binary === true;
      });
      marked.push(shared);
    }
    for (const { users, oneWay, binary } of marked) {
      for (const user of users) {
        if ((oneWay && !user.oneWay) || (binary && !user.binary)) marked.push(user);
        user.oneWay ||= oneWay;
        user.binary ||= binary;
      }
    }
    return first;
  }

  #share(ref: string, found: Shared[]): Shared | undefined {
    const known = this.#shared.get(ref);
    const schema = known ? undefined : this.#document.target(ref);
    if (schema === undefined) return known;
    const keys = pointerKeys(ref) ?? [ref];
    const isComponent = keys[0] === "components" && keys[1] === "schemas";
    const written = (isComponent ? keys.slice(2) : keys).filter((key, i) => i === 0 || key !== "properties").join("_");
    // A name that needs no escaping can stand in a reference as it is.
    const safe = written.replace(/[^\p{L}\p{N}._-]+/gu, "_");
    const name = isComponent && safe === keys[2] && keys.length === 3 ? safe : this.#freeName(safe, ref);
    const shared: Shared = { name, schema, users: [], oneWay: false, binary: false, names: {} };
    this.#shared.set(ref, shared);
    found.push(shared);
    return shared;
  }
}

function hide(schema: SchemaObject, keys: Set<unknown>): void {
  if (Array.isArray(schema.required)) schema.required = schema.required.filter((key) => !keys.has(key));
  if (!isObject(schema.properties)) return;
  schema.properties = Object.fromEntries(Object.entries(schema.properties).filter(([key]) => !keys.has(key)));
}
