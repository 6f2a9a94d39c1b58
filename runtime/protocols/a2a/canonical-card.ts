// What a card's signature covers. The specification says that it is the card's protocol buffer, without default
// values, in RFC 8785's form. The official SDKs leave out more, and a card of 0.3 has fields that the buffer lacks.

import { asList, asObject, field, isObject, type JsonObject } from "../../core/json.js";

/** Gives a field's value as it is signed. */
type Shape = (value: unknown) => unknown;

const asIs: Shape = (value) => value;
const listOf = (item: Shape) => (value: unknown) => asList(value).map(item);
const mapOf = (item: Shape) => (value: unknown) =>
  Object.fromEntries(Object.entries(asObject(value)).map(([key, one]) => [key, item(one)]));

const isDefault = (value: unknown) =>
  value === "" || value === false || (typeof value === "object" && Object.keys(value ?? {}).length === 0);

/** A message with these fields. One marked `!` is kept even at its default, being required, optional or a message. */
function message(names: string, nested: Record<string, Shape> = {}): Shape {
  return (value) => {
    const entries = names.split(" ").flatMap((written) => {
      const name = written.replace("!", "");
      const given = field(asObject(value), name);
      const kept = given === undefined ? undefined : (nested[name] ?? asIs)(given);
      return kept === undefined || (name === written && isDefault(kept)) ? [] : [[name, kept]];
    });
    return Object.fromEntries(entries);
  };
}

/** A message whose fields are all messages. */
const oneOf = (nested: Record<string, Shape>) => message(`${Object.keys(nested).join("! ")}!`, nested);

const securityRequirements = listOf(message("schemes", { schemes: mapOf(message("list")) }));

const securityScheme = oneOf({
  apiKeySecurityScheme: message("description location! name!"),
  httpAuthSecurityScheme: message("description scheme! bearerFormat"),
  oauth2SecurityScheme: message("description flows! oauth2MetadataUrl", {
    flows: oneOf({
      authorizationCode: message("authorizationUrl! tokenUrl! refreshUrl scopes! pkceRequired"),
      clientCredentials: message("tokenUrl! refreshUrl scopes!"),
      implicit: message("authorizationUrl refreshUrl scopes"),
      password: message("tokenUrl refreshUrl scopes"),
      deviceCode: message("deviceAuthorizationUrl! tokenUrl! refreshUrl scopes!"),
    }),
  }),
  openIdConnectSecurityScheme: message("description openIdConnectUrl!"),
  mtlsSecurityScheme: message("description"),
});

const agentCard = message(
  "name! description! supportedInterfaces! provider! version! documentationUrl! capabilities! securitySchemes " +
    "securityRequirements defaultInputModes! defaultOutputModes! skills! iconUrl!",
  {
    supportedInterfaces: listOf(message("url! protocolBinding! tenant protocolVersion!")),
    provider: message("url! organization!"),
    capabilities: message("streaming! pushNotifications! extensions extendedAgentCard!", {
      extensions: listOf(message("uri description required params!")),
    }),
    securitySchemes: mapOf(securityScheme),
    securityRequirements,
    skills: listOf(
      message("id! name! description! tags! examples inputModes outputModes securityRequirements", {
        securityRequirements,
      }),
    ),
  },
);

/** A value without its nulls, empty texts, empty lists and empty objects, at any depth. */
function withoutEmpty(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value === "" ? undefined : (value ?? undefined);
  const entries = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpty(item)] as const)
    .filter(([, item]) => item !== undefined);
  if (entries.length === 0) return undefined;
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** JSON by RFC 8785: keys in order, no spaces, and every number a double. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(typeof value === "bigint" ? Number(value) : value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const members = keys.sort().map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`);
  return `{${members.join(",")}}`;
}

/** The distinct payloads that a signature of this card may have, from the one that covers the most. */
export function signedForms({ signatures: _, ...whole }: JsonObject): string[] {
  const bySpec = asObject(agentCard(whole));
  const bySdk = asObject(withoutEmpty(bySpec));
  // The JavaScript SDK loses the schemes of a card that it has parsed.
  const parsedBySdk = { ...bySdk, securitySchemes: undefined };
  return [...new Set([whole, bySpec, bySdk, parsedBySdk].map(canonicalJson))];
}
