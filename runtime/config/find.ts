// Telling whether there is a config, without loading what checks one.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { asObject, isObject } from "../core/json.js";

/** The config file in `dir`, if it has one. */
export function findConfig(dir = "."): string | undefined {
  return [join(dir, "toolnexus.json")].find(existsSync);
}

/** Whether a parsed document lists peers, as against describing one. */
export function isConfigDocument(document: unknown): boolean {
  const object = asObject(document);
  if (object.openapi || object.swagger || Array.isArray(object.skills)) return false;
  return ["mcpServers", "servers", "mcp", "agents", "apis", "generate"].some((key) => isObject(object[key]));
}
