import { isObject, mapScalars, type SchemaObject, tryJson } from "../core/json.js";
import { shortHash, wellFormed, wellFormedScalar } from "../core/text.js";
import type { Tool } from "../core/tool.js";
import { inlineReferences } from "../schema/inline.js";
import { foldRoot, portableDocument } from "../schema/portable.js";
import { walkSchema } from "../schema/walk.js";

/** A tool's input schema in the form that every provider accepts. */
export interface ParameterSchema {
  type: "object";
  properties: Record<string, SchemaObject>;
  required?: string[];
  [keyword: string]: unknown;
}

/** An item of `tools` for OpenAI's Chat Completions. */
export interface OpenAITool {
  type: "function";
  function: { name: string; description: string; parameters: ParameterSchema };
}

/** An item of `tools` for OpenAI's Responses. */
export interface OpenAIResponsesTool {
  type: "function";
  name: string;
  description: string;
  parameters: ParameterSchema;
  strict: false;
}

/** An item of `tools` for Anthropic's Messages. */
export interface AnthropicTool {
  name: string;
  description: string;
  input_schema: ParameterSchema;
}

/** An item of `tools` for Gemini. */
export interface GeminiTool {
  functionDeclarations: { name: string; description: string; parametersJsonSchema: ParameterSchema }[];
}

type Declared = Pick<Tool, "name" | "description" | "inputSchema">;

interface Portable {
  schema: ParameterSchema;
  /** The real key for each one that a model is shown in its place. */
  renamed: Map<string, string>;
  /** The input is no object, so a model gives it as the key `input`. */
  wrapped: boolean;
}

// Anthropic's rule for top-level keys, which is the strictest.
const PORTABLE_KEY = /^[\w.-]{1,64}$/;
const FOLDED = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "required"];
const NAMES_KEYS = ["if", "then", "else", "dependentRequired", "dependentSchemas", "propertyNames"];

const cache = new WeakMap<SchemaObject, Portable>();

/** The keys that a model is shown in place of those that a provider refuses. They do not depend on the order. */
function standIns(keys: string[]): Map<string, string> {
  const plain = (key: string) => key.replace(/[^\w.-]+/g, "_").replace(/^_+|_+$/g, "");
  const counts = new Map<string, number>();
  for (const name of keys.map((key) => (PORTABLE_KEY.test(key) ? key : plain(key)))) {
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const refused = keys.filter((key) => !PORTABLE_KEY.test(key));
  return new Map(
    refused.map((key) => {
      const name = plain(key);
      const free = counts.get(name) === 1 && PORTABLE_KEY.test(name);
      return [key, free ? name : `${name.slice(0, 56)}_${shortHash(key)}`];
    }),
  );
}

function makePortable(original: SchemaObject): Portable {
  const document = portableDocument(original);
  const { properties, required, choices, types } = foldRoot(document);
  const wrapped = types.size > 0 && !types.has("object");
  let schema: ParameterSchema = { type: "object", properties: { input: document.schema }, required: ["input"] };
  for (const key of [...required, ...choices.flat()]) if (!properties.has(key)) properties.set(key, {});
  const shown = standIns(wrapped ? [] : [...properties.keys()]);
  if (!wrapped) {
    const show = (key: string) => shown.get(key) ?? key;
    const entries = Array.from(properties, ([key, property]) => [show(key), property]);
    schema = { ...document.schema, type: "object", properties: Object.fromEntries(entries) };
    for (const keyword of shown.size > 0 ? [...FOLDED, ...NAMES_KEYS] : FOLDED) delete schema[keyword];
    if (required.size > 0 || document.schema.required) schema.required = [...required].map(show);
    if (choices.length > 0) {
      const sets = [...new Set(choices.map((keys) => keys.map(show).join(" and ")))].join("; or ");
      schema.description = `${schema.description ?? ""} Give ${sets}.`.trim();
    }
  }
  schema = inlineReferences(schema, document.targets) as ParameterSchema;
  // Only the definitions that are still in use are sent.
  const used = new Map<string, SchemaObject>();
  const collect = ({ $ref }: SchemaObject) => {
    const target = document.targets.get($ref);
    if (target) used.set(target.name, target.schema);
  };
  if (document.targets.size > 0) walkSchema(schema, collect);
  for (const definition of used.values()) walkSchema(definition, collect);
  if (used.size > 0) schema.$defs = Object.fromEntries(used);
  schema = mapScalars(schema, wellFormedScalar) as ParameterSchema;
  return { schema, renamed: new Map(Array.from(shown, ([key, name]) => [name, key])), wrapped };
}

function portable(schema: SchemaObject): Portable {
  let found = cache.get(schema);
  if (!found) {
    found = makePortable(schema);
    cache.set(schema, found);
  }
  return found;
}

/** `schema` as a tool's parameters that every provider accepts. Values are still checked against the original. */
export function portableSchema(schema: SchemaObject): ParameterSchema {
  return portable(schema).schema;
}

/** A model's arguments, under the keys that the tool really has. Arguments that already have them stay as they are. */
export function restoreArguments({ inputSchema }: Pick<Tool, "inputSchema">, given: unknown): unknown {
  const { renamed, wrapped } = portable(inputSchema);
  // OpenAI gives a call's arguments as JSON text.
  const args = typeof given === "string" && !wrapped ? tryJson(given) : given;
  if (!isObject(args)) return given;
  if (wrapped) return Object.hasOwn(args, "input") ? args.input : args;
  if (renamed.size === 0) return args;
  return Object.fromEntries(Object.entries(args).map(([key, value]) => [renamed.get(key) ?? key, value]));
}

/** What a model needs to know to read a complaint about the real keys, or an empty string. */
export function renamingNote({ inputSchema }: Pick<Tool, "inputSchema">): string {
  const pairs = Array.from(portable(inputSchema).renamed, ([name, key]) => `"${key}" is given as "${name}"`);
  return pairs.length > 0 ? ` (${pairs.slice(0, 20).join(", ")}.)` : "";
}

// Some providers refuse an empty description.
const heading = ({ name, description }: Declared) => ({ name, description: wellFormed(description || name) });

/** The `tools` of a Chat Completions request. */
export function toOpenAI(tools: readonly Declared[]): OpenAITool[] {
  return tools.map((tool) => ({
    type: "function",
    function: { ...heading(tool), parameters: portableSchema(tool.inputSchema) },
  }));
}

/** The `tools` of a Responses request. Without `strict: false`, the model would fill in every optional key. */
export function toOpenAIResponses(tools: readonly Declared[]): OpenAIResponsesTool[] {
  return toOpenAI(tools).map((tool) => ({ type: "function", ...tool.function, strict: false }));
}

/** The `tools` of an Anthropic Messages request. */
export function toAnthropic(tools: readonly Declared[]): AnthropicTool[] {
  return tools.map((tool) => ({ ...heading(tool), input_schema: portableSchema(tool.inputSchema) }));
}

/** The `tools` of a Gemini request. */
export function toGemini(tools: readonly Declared[]): GeminiTool[] {
  const functionDeclarations = tools.map((tool) => ({
    ...heading(tool),
    parametersJsonSchema: portableSchema(tool.inputSchema),
  }));
  return tools.length > 0 ? [{ functionDeclarations }] : [];
}
