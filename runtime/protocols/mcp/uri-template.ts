// URI templates (RFC 6570), which name the resources that a server does not list.

import { ValidationError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import { oneLine, percentDecode, percentEncode, wellFormed } from "../../core/text.js";

/** One variable of a template. */
export interface UriVariable {
  name: string;
  /** Only a parameter or a fragment can be left out without naming another resource. */
  required: boolean;
  /** It is marked `*`, and so takes a list. */
  explodes: boolean;
  maxLength: number | undefined;
}

const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;
const NAMED = /[;?&]/;
const SEPARATORS: Record<string, string> = { ".": ".", "/": "/", ";": ";", "?": "&", "&": "&" };

function variablesIn(operator: string, list: string): UriVariable[] {
  return list.split(",").map((spec) => {
    const [name = "", length] = spec.trim().replace(/\*$/, "").split(":");
    const maxLength = length === undefined ? undefined : Number(length);
    return { name, required: !/[;?&#]/.test(operator), explodes: spec.endsWith("*"), maxLength };
  });
}

/** The variables of a template, in order. */
export function uriVariables(template: string): UriVariable[] {
  return [...template.matchAll(EXPRESSION)].flatMap(([, operator = "", list = ""]) => variablesIn(operator, list));
}

/** A pattern for the URIs of a template, in which `*` stands for any text. */
export function uriPattern(template: string): string {
  return template.replace(EXPRESSION, "*");
}

function encode(text: string, operator: string): string {
  if (operator === "+" || operator === "#") return encodeURI(text).replace(/%25(?=[\da-f]{2})/gi, "%");
  return percentEncode(text);
}

/** The URI for `values`. Throws a `ValidationError` where one is missing, unknown, or not text or a number. */
export function expandUri(template: string, values: JsonObject): string {
  const invalid = (name: string, what: string) =>
    new ValidationError("invalid-input", `"${oneLine(name, 80)}" ${what} ${oneLine(template)}.`);
  const known = new Set(uriVariables(template).map(({ name }) => name));
  for (const name of Object.keys(values)) if (!known.has(name)) throw invalid(name, "is no variable of");

  return template.replace(EXPRESSION, (_, operator: string, list: string) => {
    const parts = variablesIn(operator, list).flatMap(({ name, required, explodes, maxLength }) => {
      const value = Object.hasOwn(values, name) ? values[name] : undefined;
      if (value === undefined && required) throw invalid(name, "is required by");
      const texts = [value === undefined ? [] : value].flat().map((item) => {
        if (typeof item === "object" || item === undefined) throw invalid(name, "must be text or a number in");
        // UTF-8 has no form for half of a surrogate pair.
        const characters = [...wellFormed(String(item))];
        return encode(characters.slice(0, maxLength).join(""), operator);
      });
      const items = explodes || texts.length === 0 ? texts : [texts.join(",")];
      return NAMED.test(operator) ? items.map((item) => (item || operator !== ";" ? `${name}=${item}` : name)) : items;
    });
    return parts.length === 0 ? "" : operator.replace("+", "") + parts.join(SEPARATORS[operator] ?? ",");
  });
}

/** The values that give `uri`, where any do. It can take long on a hostile URI, so only mocks use it. */
export function matchUri(template: string, uri: string): JsonObject | undefined {
  const expressions = [...template.matchAll(EXPRESSION)];
  const literals = template.split(/\{[^{}]*\}/).map((text) => text.replace(/[^\w]/g, "\\$&"));
  const groups = expressions.map(([, operator = ""]) => {
    if (operator === "" || operator === "+") return operator ? "(.+?)" : "([^/?#]+?)";
    return `(?:\\${operator}(.*?))?`;
  });
  const found = new RegExp(`^${literals.map((text, i) => text + (groups[i] ?? "")).join("")}$`).exec(uri);
  if (!found) return undefined;
  const entries = expressions.flatMap(([, operator = "", list = ""], i) => {
    const parts = found[i + 1]?.split(SEPARATORS[operator] ?? ",") ?? [];
    return variablesIn(operator, list).flatMap(({ name, explodes }, at) => {
      const own = NAMED.test(operator)
        ? parts.filter((part) => part.split("=")[0] === name).map((part) => part.slice(name.length + 1))
        : parts.slice(at, explodes ? undefined : at + 1);
      const values = own.map(percentDecode);
      return values.length > 0 ? [[name, explodes ? values : values[0]]] : [];
    });
  });
  return Object.fromEntries(entries);
}
