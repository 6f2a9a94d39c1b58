import type { JsonSchema, SchemaObject } from "../../core/json.js";
import { isObject } from "../../core/json.js";
import { refOf, SchemaDocument } from "../normalize.js";
import { isSchema, pointerKeys, walkSchema } from "../walk.js";

/** A schema that gets a type of its own. */
export interface Named {
  schema: JsonSchema;
  root: RootSchema;
  /** The words that its name is made of. Absent for an operation's own input or output. */
  label?: string;
  /** It means the same wherever it occurs in the contract, so its name need not say whose it is. */
  shared?: boolean;
}

const FOLDERS = ["$defs", "definitions"];

/** One key for every spelling of a reference to a definition, and none for any other reference. */
function definitionKey(keys: string[] | undefined): string | undefined {
  return keys?.length === 2 && FOLDERS.includes(keys[0] as string) ? keys.join("/") : undefined;
}

function refsIn(schema: JsonSchema): string[] {
  const refs = new Set<string | undefined>();
  walkSchema(schema, (inner) => refs.add(refOf(inner)));
  return [...refs].filter((ref) => ref !== undefined);
}

/** An operation's input or output schema, and the references inside it. */
export class RootSchema {
  readonly named: Named;
  readonly #document: SchemaDocument;
  readonly #definitions: Definitions;
  readonly #byRef = new Map<string, Named | undefined>();
  readonly #bySchema = new Map<JsonSchema, Named>();

  constructor(written: JsonSchema, definitions: Definitions) {
    this.#document = new SchemaDocument(written, definitions.document);
    this.#definitions = definitions;
    this.named = { schema: this.#document.root, root: this };
    this.#bySchema.set(this.named.schema, this.named);
  }

  /** What a schema's `$ref` names, or `undefined` where it is external or leads nowhere. */
  target(referrer: SchemaObject): Named | undefined {
    const ref = referrer.$ref as string;
    if (!this.#byRef.has(ref)) {
      const schema = this.#document.target(referrer);
      this.#byRef.set(ref, schema === undefined ? undefined : this.#nameTarget(ref, schema));
    }
    return this.#byRef.get(ref);
  }

  /** The one named type for a schema inside this root. */
  name(schema: JsonSchema, label: string): Named {
    const named = this.#bySchema.get(schema) ?? { schema, root: this, label };
    this.#bySchema.set(schema, named);
    return named;
  }

  #nameTarget(ref: string, schema: JsonSchema): Named {
    const keys = pointerKeys(ref);
    const words = keys?.filter((key) => key !== "properties" && !FOLDERS.includes(key));
    const label = words ? words.slice(-3).join(" ") : ref.replace(/.*[/#]\b/, "");
    return this.#definitions.shared(definitionKey(keys), { schema, root: this, label }) ?? this.name(schema, label);
  }
}

/**
 * The definitions of a whole contract. Servers repeat them in each tool; those that are the same in all, down through
 * their references, become one type.
 */
export class Definitions {
  /** The contract's own `$defs`. */
  readonly document: SchemaDocument;
  readonly #varying = new Set<string>();
  readonly #shared = new Map<string, Named>();

  constructor($defs: Record<string, JsonSchema> | undefined, roots: (JsonSchema | undefined)[]) {
    this.document = new SchemaDocument({ $defs });
    const firsts = new Map<string, { text: string; refs: string[] }>();
    const users = new Map<string, Set<string>>();
    const add = (document: SchemaDocument, key: string, schema: JsonSchema) => {
      const text = JSON.stringify(schema);
      let first = firsts.get(key);
      if (!first) {
        first = { text, refs: refsIn(schema) };
        firsts.set(key, first);
        for (const ref of first.refs) {
          const used = definitionKey(pointerKeys(ref));
          if (used === undefined) this.#varying.add(key);
          else users.set(used, (users.get(used) ?? new Set()).add(key));
        }
      }
      if (text !== first.text || !first.refs.every((ref) => document.has(ref))) this.#varying.add(key);
    };
    for (const root of [{ $defs }, ...roots]) {
      if (!isObject(root)) continue;
      for (const folder of FOLDERS) {
        const definitions = (root as SchemaObject)[folder];
        if (!isObject(definitions)) continue;
        const document = new SchemaDocument(root, this.document);
        for (const name in definitions) {
          if (isSchema(definitions[name])) add(document, `${folder}/${name}`, definitions[name]);
        }
      }
    }
    // A set's iterator also visits the entries that are added on the way.
    for (const key of this.#varying) for (const user of users.get(key) ?? []) this.#varying.add(user);
  }

  /** The contract's one type for a definition, unless the definition varies. */
  shared(key: string | undefined, first: Named): Named | undefined {
    if (key === undefined || this.#varying.has(key)) return undefined;
    if (!this.#shared.has(key)) this.#shared.set(key, { ...first, shared: true });
    return this.#shared.get(key);
  }
}
