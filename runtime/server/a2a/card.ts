import * as z from "zod/mini";
import { checkShape } from "../../config/check.js";
import { serverShape } from "../../config/serving.js";
import { ConfigError } from "../../core/errors.js";
import { type JsonObject, jsonForm } from "../../core/json.js";
import { ANY_TASK, TYPED_SKILLS } from "../../protocols/a2a/model.js";
import { DEFAULT_NAME } from "../../tasks/options.js";
import { servedSkills } from "../../tasks/skills.js";
import type { Skill } from "../../tools/skills/skill.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { openIdUrl } from "../auth/jwt.js";
import type { A2AProfile, AgentExtension, ServedSecurity } from "../options.js";
import { agentProfile } from "../settings.js";
import type { ExtendedCardOptions } from "./card-options.js";

/** A skill as a card lists it. */
export interface AgentCardSkill {
  id: string;
  name: string;
  description: string;
  tags: string[];
  examples?: string[];
  inputModes?: string[];
  outputModes?: string[];
}

/** An agent's card. Unless it is narrowed to A2A 1.0, it has the fields of 0.3 too. */
export interface AgentCard {
  name: string;
  description: string;
  version: string;
  provider?: { organization: string; url?: string };
  documentationUrl?: string;
  iconUrl?: string;
  supportedInterfaces: { url: string; protocolBinding: string; protocolVersion: string }[];
  capabilities: {
    streaming: boolean;
    pushNotifications: boolean;
    extendedAgentCard?: boolean;
    extensions?: AgentExtension[];
  };
  defaultInputModes: string[];
  defaultOutputModes: string[];
  skills: AgentCardSkill[];
  securitySchemes?: Record<string, JsonObject>;
  securityRequirements?: { schemes: Record<string, { list: string[] }> }[];
  url?: string;
  protocolVersion?: string;
  preferredTransport?: string;
  security?: Record<string, string[]>[];
  supportsAuthenticatedExtendedCard?: boolean;
}

/** The options of `buildAgentCard`: an `a2a` profile, and the credentials that the card asks for. */
export interface AgentCardOptions extends A2AProfile {
  security?: ServedSecurity | undefined;
}

const JSON_MODE = "application/json";
const MODES = ["text/plain", JSON_MODE];

function skillEntry({ name, description, tags, examples, inputSchema, outputSchema }: Skill, profile: A2AProfile) {
  const withJson = (modes: string[] = []) => [...new Set([JSON_MODE, ...modes])];
  return {
    id: name,
    name,
    description,
    // Protocol buffers cannot tell an empty list from none, and the field is required.
    tags: tags?.length ? tags : [name],
    examples: examples?.length ? examples : undefined,
    inputModes: inputSchema === undefined ? undefined : withJson(profile.inputModes),
    outputModes: outputSchema === undefined ? undefined : withJson(profile.outputModes),
  };
}

function typedSkills(skills: readonly Skill[]): AgentExtension[] {
  const typed = skills.filter(
    ({ inputSchema, outputSchema }) => inputSchema !== undefined || outputSchema !== undefined,
  );
  if (typed.length === 0) return [];
  const entries = typed.map(({ name, inputSchema, outputSchema }) => [name, { inputSchema, outputSchema }]);
  const description =
    "JSON Schemas of the skills. Name one in message.metadata.skillId, and send its input as a data part.";
  return [{ uri: TYPED_SKILLS, description, params: { skills: Object.fromEntries(entries) } }];
}

/** A scheme as 1.0 writes it, and as 0.3 does. */
function schemeForms(security: ServedSecurity): [JsonObject, JsonObject] {
  if (security.type === "apiKey") {
    const { name } = security;
    return [{ apiKeySecurityScheme: { location: "header", name } }, { type: "apiKey", in: "header", name }];
  }
  if (security.type === "oauth2") {
    const fields = { openIdConnectUrl: openIdUrl(security.issuer) };
    return [{ openIdConnectSecurityScheme: fields }, { type: "openIdConnect", ...fields }];
  }
  return [{ httpAuthSecurityScheme: { scheme: security.type } }, { type: "http", scheme: security.type }];
}

function securityFields(security: ServedSecurity, onlyV1: boolean): JsonObject {
  const [current, older] = schemeForms(security);
  const scopes = (security.type === "oauth2" && security.scopes) || [];
  return {
    securitySchemes: { [security.type]: onlyV1 ? current : { ...older, ...current } },
    securityRequirements: [{ schemes: { [security.type]: { list: scopes } } }],
    security: onlyV1 ? undefined : [{ [security.type]: scopes }],
  };
}

/** The options of an agent's extended card, where it has one. */
export function extendedOptions({ extendedCard: given }: A2AProfile): ExtendedCardOptions | undefined {
  if (typeof given === "function") return { edit: given };
  return given === true ? {} : given || undefined;
}

/** Those of an agent's skills that its public card lists. */
export function publicSkills(profile: A2AProfile, skills: readonly Skill[]): readonly Skill[] {
  const names = extendedOptions(profile)?.publicSkills;
  const unknown = names?.find((name) => !skills.some((skill) => skill.name === name));
  if (unknown === undefined) return names ? skills.filter(({ name }) => names.includes(name)) : skills;
  throw new ConfigError("usage", `"a2a.extendedCard.publicSkills" names "${unknown}", which is not a served skill.`);
}

/** The card of an agent, with some fields `undefined`. `base` is its address where the profile gives none. */
export function cardOf(
  profile: A2AProfile,
  skills: readonly Skill[],
  security: ServedSecurity | undefined,
  base?: string,
): JsonObject {
  const onlyV1 = profile.protocol === "1.0";
  const url = profile.url ?? (base && `${base}/`);
  const interfaces = [
    { url, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    { url: profile.url ?? base, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
    ...(onlyV1 ? [] : [{ url, protocolBinding: "JSONRPC", protocolVersion: "0.3" }]),
  ];
  const extensions = [...typedSkills(skills), ...(profile.extensions ?? [])];
  const description = profile.description || "An agent served by toolnexus-gen.";
  const extendedAgentCard = profile.extendedCard ? true : undefined;
  // A2A requires a card to list a skill.
  const anyTask = { id: ANY_TASK, name: ANY_TASK, description, tags: [ANY_TASK] };
  return {
    name: profile.name ?? DEFAULT_NAME,
    description,
    version: profile.version ?? "0.1.0",
    provider: profile.provider,
    documentationUrl: profile.documentationUrl,
    iconUrl: profile.iconUrl,
    ...(!onlyV1 && {
      url,
      protocolVersion: "0.3.0",
      preferredTransport: "JSONRPC",
      supportsAuthenticatedExtendedCard: extendedAgentCard,
    }),
    supportedInterfaces: url ? interfaces : [],
    capabilities: {
      streaming: true,
      pushNotifications: Boolean(profile.push),
      extendedAgentCard,
      extensions: extensions.length > 0 ? extensions : undefined,
    },
    ...(security && securityFields(security, onlyV1)),
    defaultInputModes: profile.inputModes ?? MODES,
    defaultOutputModes: profile.outputModes ?? MODES,
    skills: skills.length > 0 ? skills.map((skill) => skillEntry(skill, profile)) : [anyTask],
  };
}

/**
 * The card that `serve()` would publish for a toolkit: its skills, never its tools. With no `url` the card has no
 * address, which is enough to generate a client from. It is not signed.
 *
 * @example
 * const card = buildAgentCard(toolkit, { name: "video-desk", url: "https://desk.example.com/" });
 */
export function buildAgentCard(toolkit: ToolSet, options: AgentCardOptions = {}): AgentCard {
  if (!toolkit?.config) throw new ConfigError("usage", "Call it as buildAgentCard(toolkit, options).");
  const { security, ...given } = options;
  checkShape(z.object(serverShape()), { security }, "buildAgentCard");
  const profile = agentProfile(toolkit.config, given, "buildAgentCard");
  return jsonForm(cardOf(profile, publicSkills(profile, servedSkills(toolkit, profile.skills)), security)) as AgentCard;
}
