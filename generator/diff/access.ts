// Changes to how a peer is reached: its address, its extensions and its credentials.

import type { AgentEndpoint, Contract } from "../../runtime/client/contract.js";
import type { OAuthFlow, SecurityRequirement, SecurityScheme } from "../../runtime/http/security.js";
import { ADCP } from "../../runtime/protocols/a2a/model.js";
import { breaking, type Change, safe } from "./change.js";
import { changedKeys, fromTo, show } from "./messages.js";

function endpointText({ url, binding, tenant }: AgentEndpoint): string {
  return `${show(url, 200)} (${binding}${tenant === undefined ? "" : `, tenant ${show(tenant)}`})`;
}

/** A client starts at the first endpoint of its snapshot, and finds the version that an endpoint speaks by itself. */
function endpointChanges(before: AgentEndpoint[], after: AgentEndpoint[]): Change[] {
  const old = new Map(before.map((endpoint) => [endpointText(endpoint), endpoint]));
  const fresh = new Map(after.map((endpoint) => [endpointText(endpoint), endpoint]));
  const [first] = old.keys();
  const [next] = fresh.keys();
  if (first !== undefined && !fresh.has(first)) {
    return [
      breaking(next ? `the agent moved from ${first} to ${next}` : `the card no longer has the address ${first}`),
    ];
  }
  const changes = [...old].flatMap(([text, { version }]) => {
    const now = fresh.get(text);
    if (!now) return safe(`the card no longer has the address ${text}`);
    return now.version === version ? [] : safe(fromTo(`the A2A version at ${text}`, version, now.version));
  });
  return [
    ...changes,
    ...[...fresh.keys()].flatMap((text) => (old.has(text) ? [] : safe(`the card has the new address ${text}`))),
  ];
}

/** Changes to where the peer is, which mean nothing between two deployments. */
export function addressChanges(before: Contract, after: Contract): Change[] {
  const changes = endpointChanges(before.a2a?.endpoints ?? [], after.a2a?.endpoints ?? []);
  const [old, fresh] = [before.http?.baseUrl, after.http?.baseUrl];
  if (old !== fresh) changes.push((old === undefined ? safe : breaking)(fromTo("the server", old, fresh)));
  return changes;
}

/** Changes to what is spoken with the peer. */
export function protocolChanges(before: Contract, after: Contract): Change[] {
  const changes: Change[] = [];
  const [old, fresh] = [new Set(before.a2a?.extensions), new Set(after.a2a?.extensions)];
  for (const uri of fresh)
    if (!old.has(uri)) changes.push(breaking(`the agent now requires the extension ${show(uri, 200)}`));
  for (const uri of old) {
    // Under this extension, an input is sent in a wrapper.
    if (!fresh.has(uri))
      changes.push((uri === ADCP ? breaking : safe)(`the agent no longer requires the extension ${show(uri, 200)}`));
  }
  const streams = after.a2a?.streaming === true;
  if (streams !== (before.a2a?.streaming === true))
    changes.push(safe(`the agent ${streams ? "now" : "no longer"} streams`));
  const pushes = after.a2a?.push === true;
  if (pushes !== (before.a2a?.push === true)) {
    changes.push(
      pushes
        ? safe("the agent now sends push notifications")
        : breaking("the agent no longer sends push notifications"),
    );
  }
  const [was, is] = [before, after].map(({ mcp }) => mcp?.transport ?? "streamable HTTP");
  if (was !== is) changes.push(breaking(fromTo("the transport", was, is)));
  const [from, to] = [before.mcp?.revision, after.mcp?.revision];
  if (from && to && from !== to) changes.push(safe(fromTo("the MCP revision", from, to)));
  const [oldPath, newPath] = [before.http?.basePath, after.http?.basePath];
  if (oldPath !== undefined && newPath !== undefined && oldPath !== newPath)
    changes.push(breaking(fromTo("the server's path", oldPath, newPath)));
  return changes;
}

function flowsOf(scheme: SecurityScheme): [name: string, flow: OAuthFlow][] {
  return scheme.type === "oauth2" ? Object.entries(scheme.flows ?? { "": scheme }) : [];
}

/**
 * A scheme without its scopes, which come and go without harm. With `anywhere`, its addresses count only as being there.
 * With `merged`, the first flow that has an address gives it, as in a stored contract that has no `flows`.
 */
function comparableFields(scheme: SecurityScheme, anywhere: boolean, merged: boolean): Record<string, unknown> {
  const fields: Record<string, unknown> = { ...scheme, scopes: undefined, flows: undefined };
  if (scheme.type === "apiKey" && scheme.in === "header") fields.name = scheme.name.toLowerCase();
  for (const [name, flow] of flowsOf(scheme)) {
    for (const key of ["authorizationUrl", "deviceAuthorizationUrl", "tokenUrl"] as const) {
      fields[merged ? key : `${name}.${key}`] ??= flow[key];
    }
  }
  for (const key in fields) {
    if (anywhere && key.endsWith("Url") && fields[key] !== undefined) fields[key] = "declared";
  }
  return fields;
}

/** Whether whoever met `had` also meets `needed`. */
function meets(had: SecurityRequirement, needed: SecurityRequirement): boolean {
  return Object.entries(needed).every(
    ([name, scopes]) => Object.hasOwn(had, name) && scopes.every((scope) => had[name]?.includes(scope)),
  );
}

/** Where the old contract does not say what was required, nothing is known to break. */
function requirementChanges(what: string, before?: SecurityRequirement[], after?: SecurityRequirement[]): Change[] {
  if (JSON.stringify(before) === JSON.stringify(after)) return [];
  const [old, fresh] = [before?.length === 0 ? [{}] : (before ?? []), after?.length ? after : [{}]];
  const isMet = old.every((had) => fresh.some((needed) => meets(had, needed)));
  return [(isMet ? safe : breaking)(`${what} now requires ${after?.length ? show(after, 200) : "no credentials"}`)];
}

function operationRequirementChanges(before: Contract, after: Contract): Change[] {
  const old = new Map(before.operations.map((operation) => [operation.name, operation]));
  return after.operations.flatMap(({ name, method, requirements }) => {
    const was = old.get(name);
    if (!was || !(was.requirements ?? requirements)) return [];
    const [had, has] = [was.requirements ?? before.requirements, requirements ?? after.requirements];
    return requirementChanges("the operation", had, has).map((change) => ({ ...change, operation: name, method }));
  });
}

/** Changes to the credentials that the peer takes. `anywhere` says that the two are different deployments. */
export function securityChanges(before: Contract, after: Contract, anywhere: boolean): Change[] {
  const [old, fresh] = [new Map(Object.entries(before.security ?? {})), new Map(Object.entries(after.security ?? {}))];
  const changes: Change[] = [];
  for (const [name, scheme] of old) {
    const what = `the security scheme ${show(name)}`;
    const now = fresh.get(name);
    if (!now) {
      changes.push(breaking(`${what} was removed`));
      continue;
    }
    const merged = !("flows" in scheme && "flows" in now);
    const [was, is] = [comparableFields(scheme, anywhere, merged), comparableFields(now, anywhere, merged)];
    for (const key of scheme.type === now.type ? changedKeys(was, is) : ["type"]) {
      changes.push((was[key] === undefined ? safe : breaking)(fromTo(`"${key}" of ${what}`, was[key], is[key])));
    }
    const scopesOf = (each: SecurityScheme) => new Set(flowsOf(each).flatMap(([, { scopes = [] }]) => scopes));
    const [had, has] = [scopesOf(scheme), scopesOf(now)];
    const gone = [...had].filter((scope) => !has.has(scope));
    if (gone.length > 0) changes.push(breaking(`${what} no longer has the scopes ${show(gone, 200)}`));
    else if (has.size > had.size) changes.push(safe(`${what} has new scopes`));
  }
  for (const name of fresh.keys()) {
    if (old.has(name)) continue;
    const text = `the security scheme ${show(name)} is new`;
    changes.push(old.size > 0 ? safe(text) : breaking(`${text}, so calls may now need credentials`));
  }
  return [
    ...changes,
    ...requirementChanges("the peer", before.requirements, after.requirements),
    ...operationRequirementChanges(before, after),
  ];
}
