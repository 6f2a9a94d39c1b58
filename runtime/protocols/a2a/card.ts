import type { Peer } from "../../client/connection.js";
import type { Contract, Operation } from "../../client/contract.js";
import { nameMethods, peerName } from "../../client/names.js";
import { ConfigError } from "../../core/errors.js";
import type { JsonSchema } from "../../core/json.js";
import {
  asList,
  asObject,
  asText,
  asTexts,
  asWord,
  defined,
  field,
  isDeeperThan,
  isObject,
  type JsonObject,
} from "../../core/json.js";
import { MAX_DEPTH } from "../../core/limits.js";
import { oneLine } from "../../core/text.js";
import { readCardRequirements, readSecurity } from "../../http/security.js";
import { JSON_TYPES } from "../../schema/normalize.js";
import { extensionsOf, readAddress } from "./address.js";
import { ADCP, TYPED_SKILLS } from "./model.js";

const AGENT_WIDE = "https://solace.com/a2a/extensions/sam/schemas";
const BY_SKILL = "https://agboss.dev/a2a/skills/v1";
const SCHEMA_MARKS = ["$schema", "$ref", "anyOf", "oneOf", "allOf"];

function looksLikeSchema(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const types = [value.type].flat();
  if (types.every((type) => JSON_TYPES.has(type as string)) && Object.keys(value).length > 0) return true;
  return (
    SCHEMA_MARKS.some((mark) => mark in value) ||
    (isObject(value.properties) && !("type" in value.properties && typeof value.properties.type === "string"))
  );
}

/** `skills[].parameters`: a schema, a list of `{ name, type, required }`, or a map from names to the same. */
function parametersSchema(value: unknown): JsonSchema | undefined {
  if (looksLikeSchema(value)) return value;
  const entries = Array.isArray(value)
    ? value.map((item) => [asText(asObject(item).name), item] as const)
    : Object.entries(asObject(value));
  const properties: [string, JsonObject][] = [];
  const required: string[] = [];
  for (const [name, item] of entries) {
    if (!name) continue;
    const {
      name: _,
      required: needed,
      type,
      schema,
      ...rest
    } = typeof item === "string" ? ({ type: item } as JsonObject) : asObject(item);
    const known = JSON_TYPES.has(asWord(type)) && { type: asWord(type) };
    properties.push([name, { ...known, ...rest, ...asObject(schema) }]);
    if (needed === true) required.push(name);
  }
  return properties.length > 0 ? { type: "object", properties: Object.fromEntries(properties), required } : undefined;
}

/** A skill's schemas, by the conventions that cards are known to use. */
function skillSchemas(skill: JsonObject, id: string, card: JsonObject): Pick<Operation, "input" | "output"> {
  const extension = (uri: string) => extensionsOf(card).find((candidate) => candidate.uri === uri);
  const paramsOf = (uri: string) => asObject(extension(uri)?.params);
  const entryOf = (uri: string) => {
    const skills = asObject(paramsOf(uri).skills);
    return Object.hasOwn(skills, id) ? asObject(skills[id]) : {};
  };
  const typed = entryOf(TYPED_SKILLS);
  const bySkill = entryOf(BY_SKILL);
  const agentWide = paramsOf(AGENT_WIDE);
  const inputs = [field(skill, "inputSchema"), bySkill.input, field(agentWide, "inputSchema")];
  const outputs = [field(skill, "outputSchema"), bySkill.outputs, bySkill.output, field(agentWide, "outputSchema")];
  const own = (schema: unknown) => (isObject(schema) ? schema : undefined);
  return {
    input:
      own(typed.inputSchema) ??
      inputs.find(looksLikeSchema) ??
      parametersSchema(skill.parameters) ??
      (extension(ADCP)?.required === true ? { type: "object" } : undefined),
    output: own(typed.outputSchema) ?? outputs.find(looksLikeSchema),
  };
}

function readSkill(skill: JsonObject, name: string, card: JsonObject): Omit<Operation, "method"> {
  const schemas = skillSchemas(skill, name, card);
  const modes = asTexts(field(skill, "inputModes"));
  const accepted = modes.length > 0 ? modes : asTexts(field(card, "defaultInputModes"));
  const textOnly = accepted.length > 0 && accepted.every((mode) => /^text(\/(plain|markdown))?$/i.test(mode));
  const examples = asTexts(skill.examples);
  const title = asText(skill.name);
  return defined({
    name,
    title: title === name ? undefined : title,
    description: asText(skill.description),
    ...schemas,
    examples: examples.length > 0 ? examples : undefined,
    textOnly: textOnly || undefined,
    requirements: readCardRequirements(skill),
  });
}

/** Reads an agent card of any version. `from` is where it was fetched, and `fallback` names a card that has no name. */
export function readCard(card: JsonObject, from: URL | undefined, fallback: string): Peer {
  if (isDeeperThan(card, MAX_DEPTH))
    throw new ConfigError("source", `The card is nested more than ${MAX_DEPTH} levels deep.`);
  const warnings: string[] = [];
  const skills = new Map<string, Omit<Operation, "method">>();
  const listed = isObject(card.skills)
    ? Object.entries(card.skills).map(([id, skill]) => ({ id, ...asObject(skill) }))
    : asList(card.skills);
  listed.forEach((item, i) => {
    const skill = typeof item === "string" ? { id: item } : asObject(item);
    const name = typeof skill.id === "number" ? String(skill.id) : (asText(skill.id) ?? asText(skill.name));
    if (!name) warnings.push(`Skill ${i + 1} has no id or name, and was left out.`);
    else if (skills.has(name)) warnings.push(`The skill "${oneLine(name, 80)}" is listed twice; the first is used.`);
    else skills.set(name, readSkill(skill, name, card));
  });
  const title = asText(card.name);
  const contract: Contract = defined({
    name: peerName(title ?? fallback),
    protocol: "a2a",
    title,
    description: asText(card.description),
    version: asText(card.version),
    a2a: readAddress(card, from, warnings),
    security: readSecurity(field(card, "securitySchemes"), from),
    requirements: readCardRequirements(card),
    operations: nameMethods([...skills.values()]),
  });
  return { contract, warnings, card: { json: card, from } };
}
