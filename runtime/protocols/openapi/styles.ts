// OpenAPI's parameter styles. Values are JSON; null and empty lists count as absent, as in URI templates.

import type { Encoding } from "../../client/http-binding.js";
import { isObject, stringifyJson } from "../../core/json.js";
import { percentEncode } from "../../core/text.js";
import { mediaKind } from "../../http/media.js";

type Escape = (text: string) => string;

/** What joins the items of a value that is not exploded, by style. */
export const DELIMITERS: Record<string, string | undefined> = {
  spaceDelimited: " ",
  pipeDelimited: "|",
  tabDelimited: "\t",
};

/** For `allowReserved`. What would end the value, or change it when it is read, is still encoded. */
const escapeSome: Escape = (text) => text.replace(/%(?![\da-f]{2})|[^%\w.~:/?@!$()*,;=-]+/gi, percentEncode);

/** Leaves text as it is. */
export const verbatim: Escape = (text) => text;

/** One value as text. What no style can spell, such as an object inside a list, is JSON. */
export function scalar(value: unknown, mediaType?: string): string {
  const isJson = typeof value === "object" || (mediaType !== undefined && mediaKind(mediaType) === "json");
  return isJson ? stringifyJson(value) : String(value);
}

function entriesOf(value: object): [string, unknown][] {
  return Object.entries(value).filter(([, item]) => item !== null);
}

/** The items of a list, the keys and values of an object in turn, or the value alone. */
function flat(value: unknown): string[] {
  const items = isObject(value) ? entriesOf(value).flat() : [value].flat();
  return items.flatMap((item) => (item === null ? [] : scalar(item)));
}

function deepPairs(name: string, value: unknown): [string, string][] {
  if (typeof value !== "object" || value === null) return [[name, scalar(value)]];
  return entriesOf(value).flatMap(([key, item]) => deepPairs(`${name}[${key}]`, item));
}

/** A value as the names and values of a query, a cookie or a form, both escaped. */
export function formPairs(name: string, value: unknown, encoding: Encoding, escapes = true): [string, string][] {
  const { style = "form", explode = style === "form", allowReserved, mediaType } = encoding;
  const escapeName = escapes ? percentEncode : verbatim;
  const escapeValue = escapes && allowReserved ? escapeSome : escapeName;
  let pairs: [string, string][];
  if (mediaType !== undefined) pairs = [[name, scalar(value, mediaType)]];
  else if (value === null) pairs = [];
  else if (style === "deepObject") pairs = deepPairs(name, value);
  else if (explode && isObject(value)) {
    pairs = entriesOf(value).flatMap(([key, item]) =>
      (Array.isArray(item) ? flat(item) : [scalar(item)]).map((text): [string, string] => [key, text]),
    );
  } else if (explode) pairs = flat(value).map((text) => [name, text]);
  else {
    const items = flat(value).map(escapeValue);
    const delimiter = DELIMITERS[style];
    return items.length > 0 ? [[escapeName(name), items.join(delimiter ? escapeName(delimiter) : ",")]] : [];
  }
  return pairs.map(([key, text]) => [escapeName(key), escapeValue(text)]);
}

/** A value as it stands in a path or a header. */
export function inlineValue(name: string, value: unknown, encoding: Encoding, encode: Escape): string {
  const { style = "simple", explode = false, mediaType } = encoding;
  if (mediaType !== undefined) return encode(scalar(value, mediaType));
  const keyed = explode && isObject(value);
  const items = keyed
    ? entriesOf(value).map(([key, item]) => `${encode(key)}=${encode(scalar(item))}`)
    : flat(value).map(encode);
  if (style === "label") return `.${items.join(explode ? "." : ",")}`;
  const delimiter = DELIMITERS[style];
  if (style !== "matrix") return items.join(delimiter ? encode(delimiter) : ",");
  if (keyed) return `;${items.join(";")}`;
  return (explode ? items : [items.join(",")]).map((item) => `;${encode(name)}${item && `=${item}`}`).join("");
}
