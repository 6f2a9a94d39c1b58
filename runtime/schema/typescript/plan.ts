// The entry to the type printer: from the schemas of a peer or a toolkit to named TypeScript types.

import { pascalCase } from "../../core/casing.js";
import { asList, asObject, isRounded, type JsonSchema } from "../../core/json.js";
import { shortHash } from "../../core/text.js";
import { walkSchema } from "../walk.js";
import { wrapperKey } from "../wrapper.js";
import { type KnownProperties, shapeType } from "./build.js";
import { schemaDoc } from "./docs.js";
import { integerSize, ShapeReader } from "./read.js";
import { Definitions, type Named, RootSchema } from "./references.js";
import type { Facts, Shape } from "./shape.js";
import { type Doc, docComment, typeName } from "./text.js";
import { followedBy, render, type TypeNode, text, union } from "./tree.js";

type NamedSchemas = Record<string, JsonSchema>;

/** What the printer reads of an operation or a tool. */
export interface TypedOperation {
  /** The wire name, from which a suffix is made where two types would have one name. */
  name: string;
  method: string;
  input?: JsonSchema | undefined;
  output?: JsonSchema | undefined;
  http?:
    | {
        mayBeEmpty?: boolean | undefined;
        stream?: { item?: JsonSchema | undefined } | undefined;
        errors?: NamedSchemas | undefined;
      }
    | undefined;
  learnt?: { mayBeEmpty?: boolean | undefined } | undefined;
}

/** Operations whose types are declared together, and the definitions that they share. A contract is one. */
export interface SchemaSet<Operation extends TypedOperation> {
  operations: Operation[];
  $defs?: Record<string, JsonSchema> | undefined;
  int64?: "bigint" | undefined;
  http?: { webhooks?: NamedSchemas | undefined } | undefined;
}

/** What the module around the types provides. */
export interface TypeScope {
  /** The names that it declares itself. */
  reserved?: string[];
  /** The type of an input that has no schema, where that is text. Without it, such an input is any object. */
  text?: string | undefined;
  /** The type of an object with the format `binary`, where that is a file. */
  file?: string | undefined;
  /** Inputs are written in TypeScript, and so take a `bigint` for an integer. */
  bigint?: boolean;
  /** The types of streams' items, of failures and of webhooks are declared too, the last under this name. */
  webhooks?: string | undefined;
}

/** One exported type. */
export interface Declaration {
  name: string;
  type: TypeNode;
  doc: Doc;
}

/** The types of one operation. */
export interface OperationTypes<Operation> {
  operation: Operation;
  input: Declaration;
  output: Declaration;
  /** One item of an HTTP operation's stream. */
  item?: Declaration | undefined;
  /** The bodies of an HTTP operation's failures, by status. */
  errors?: Declaration | undefined;
  /** A call may leave the input out. */
  optional: boolean;
}

/** Every type of a contract. */
export interface TypePlan<Operation> {
  operations: OperationTypes<Operation>[];
  /** The types that those of the operations refer to, by name. */
  definitions: Declaration[];
  /** What an HTTP API sends to each of its webhooks. */
  webhooks?: Declaration | undefined;
}

// The global types that generated modules use.
const GLOBALS = ["Object", "Symbol"];
const LONGEST_LABEL = 80;

/** Hands out the names of a module's types. A clash gets a suffix made from the owner's name, not from its position. */
function namer(reserved: string[]): (wanted: string, owner: string) => string {
  const taken = new Set([...GLOBALS, ...reserved]);
  const clashes = new Map<string, number>();
  return (wanted, owner) => {
    const plain = typeName(wanted);
    let name = plain;
    while (taken.has(name)) {
      const suffixed = `${plain}_${shortHash(owner)}`;
      const count = (clashes.get(suffixed) ?? 0) + 1;
      clashes.set(suffixed, count);
      name = count === 1 ? suffixed : `${suffixed}_${count}`;
    }
    taken.add(name);
    return name;
  };
}

/** `start`, and all that `links` lead to from there. */
function reachable(start: Named[], links: Map<Named, Set<Named>>): Set<Named> {
  const reached = new Set(start);
  for (const named of reached) for (const next of links.get(named) ?? []) reached.add(next);
  return reached;
}

/** Those of `types` that have an integer which can pass 2^53, in themselves or in a type that they use. */
function withLongIntegers(types: Set<Named>, uses: Map<Named, Set<Named>>, int64: boolean): Named[] {
  const users = new Map<Named, Set<Named>>();
  const holders = new Set<Named>();
  for (const named of types) {
    for (const used of uses.get(named) ?? []) users.set(used, (users.get(used) ?? new Set()).add(named));
    walkSchema(named.schema, (schema) => {
      if (integerSize(schema, int64) || isRounded(schema.const) || asList(schema.enum).some(isRounded))
        holders.add(named);
    });
  }
  return [...reachable([...holders], users)];
}

/** A wrapper's type is left open, since `data` is the JSON inside it where there is some. */
function outputOf({ output = true, http }: TypedOperation): JsonSchema {
  return !http && wrapperKey(output) ? { ...asObject(output), additionalProperties: true } : output;
}

/** The schema of an object that has each of `schemas` under its name. */
function tableOf(schemas: NamedSchemas | undefined, description: string): JsonSchema | undefined {
  return schemas && { type: "object", description, properties: schemas, required: Object.keys(schemas) };
}

/** Turns schemas into named types. */
export function planTypes<Operation extends TypedOperation>(
  set: SchemaSet<Operation>,
  scope: TypeScope = {},
): TypePlan<Operation> {
  const extraSchemas = set.operations.map(({ http }) => {
    const { stream, errors } = (scope.webhooks && http) || {};
    return { item: stream && (stream.item ?? true), errors: tableOf(errors, "The body of each failure, by status.") };
  });
  const schemas = set.operations.flatMap(({ input, output }, i) => [input, output, extraSchemas[i]?.item]);
  const hookSchema = tableOf(scope.webhooks ? set.http?.webhooks : undefined, "What the API sends to each webhook.");
  const definitions = new Definitions(set.$defs, schemas);
  const int64 = set.int64 === "bigint";
  const reader = new ShapeReader(int64);
  const claim = namer(scope.reserved ?? []);
  const names = new Map<Named, string>();
  const declarations = new Map<Named, Declaration>();
  const file = scope.file === undefined ? undefined : text(scope.file);
  const read = (named: Named) => reader.named(named) as { shape: Shape; facts: Facts };

  const root = (operation: Pick<TypedOperation, "name" | "method">, side: string, schema: JsonSchema) => {
    const { named } = new RootSchema(schema, definitions);
    names.set(named, claim(operation.method + side, operation.name));
    return named;
  };
  const roots = set.operations.map((operation) => ({
    operation,
    input: root(operation, "Input", operation.input ?? { type: "object" }),
    output: root(operation, "Output", outputOf(operation)),
  }));

  const uses = new Map<Named, Set<Named>>();
  const declare = (pending: Set<Named>, input: boolean) => {
    const known: KnownProperties = new Map();
    const nameOf = (named: Named) => {
      if (!declarations.has(named)) pending.add(named);
      if (!names.has(named)) {
        const { label = "", shared, root } = named;
        const words = pascalCase(label.slice(0, LONGEST_LABEL)) || "Type";
        names.set(named, claim(shared ? words : names.get(root.named) + words, label));
      }
      return names.get(named) as string;
    };
    // A set's iterator also visits the entries that are added on the way.
    for (const named of pending) {
      const name = nameOf(named);
      const used = new Set<Named>();
      uses.set(named, used);
      const use = (other: Named) => {
        used.add(other);
        return nameOf(other);
      };
      const context = { reader, root: named.root, input, widened: false, file, known, nameOf: use };
      const type = shapeType(read(named).shape, context);
      declarations.set(named, { name, type, doc: schemaDoc([named.schema], named.label ?? name) });
    }
  };
  // Inputs go first, so that a type that serves both ways is one that callers can write.
  const inputs = new Set(roots.map(({ input }) => input));
  declare(inputs, true);
  declare(new Set(roots.map(({ output }) => output)), false);
  // These are named last, so that they take no name that a peer gave a type of its own.
  const extras = set.operations.map((operation, i) => {
    const { item, errors } = extraSchemas[i] ?? {};
    return { item: item && root(operation, "Item", item), errors: errors && root(operation, "Errors", errors) };
  });
  const hooks = hookSchema && root({ name: "", method: "" }, scope.webhooks ?? "", hookSchema);
  const received = [...extras.flatMap(({ item, errors }) => [item, errors]), hooks].flatMap((named) => named || []);
  declare(new Set(received), false);
  const declared = (named: Named | false | undefined) => (named ? declarations.get(named) : undefined);

  // The inputs with a long integer are declared again, to take a `bigint`. An output is never `number | bigint`, so a type
  // that serves both ways stays as it is, and gets a twin for inputs.
  const wide = scope.bigint ? withLongIntegers(inputs, uses, int64) : [];
  const inOutputs = reachable([...roots.map(({ output }) => output), ...received], uses);
  const twins = new Map<Named, string>();
  const twinDeclarations: Declaration[] = [];
  for (const named of wide)
    if (inOutputs.has(named)) twins.set(named, claim(`${names.get(named)}Input`, named.label ?? ""));
  const nameOf = (named: Named) => twins.get(named) ?? (names.get(named) as string);
  const known: KnownProperties = new Map();
  for (const named of wide) {
    const type = shapeType(read(named).shape, {
      reader,
      root: named.root,
      input: true,
      widened: true,
      file,
      known,
      nameOf,
    });
    const declaration = { ...(declarations.get(named) as Declaration), name: nameOf(named), type };
    if (twins.has(named)) twinDeclarations.push(declaration);
    else declarations.set(named, declaration);
  }

  const operations = roots.map((sides, i) => {
    const { operation } = sides;
    const input = declarations.get(sides.input) as Declaration;
    const output = declarations.get(sides.output) as Declaration;
    const textType = operation.input === undefined ? scope.text : undefined;
    if (textType) input.type = text(textType);
    if (operation.http?.mayBeEmpty || operation.learnt?.mayBeEmpty)
      output.type = union([output.type, text("undefined")]);
    const [item, errors] = [declared(extras[i]?.item), declared(extras[i]?.errors)];
    return { operation, input, output, item, errors, optional: !textType && read(sides.input).facts.empty };
  });
  const referred: Declaration[] = [];
  declarations.forEach((declaration, { label }) => {
    if (label !== undefined) referred.push(declaration);
  });
  return {
    operations,
    webhooks: declared(hooks),
    definitions: [...referred, ...twinDeclarations].sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

/** The statement that exports a type, with its doc comment. */
export function printDeclaration({ name, type, doc }: Declaration): string {
  return `${docComment(doc)}${followedBy(`export type ${name} =`, render(type))};\n`;
}

/** A signature for each operation, in order, and after them the named types that they refer to. */
export function printSignatures({ operations, definitions }: TypePlan<TypedOperation>): string[] {
  const calls = operations.map(({ operation, input, output, optional }) => {
    const parameter = followedBy(`input${optional ? "?" : ""}:`, render(input.type));
    return followedBy(`${operation.method}(${parameter}):`, render(output.type));
  });
  const types = definitions.map(({ name, type }) => followedBy(`type ${name} =`, render(type)));
  return [...calls, ...types];
}
