import { shortHash } from "./text.js";

const LONGEST_METHOD = 120;

function words(name: string): string[] {
  // Most names are in snake_case, and a pattern with Unicode classes takes a millisecond to compile.
  if (/^[a-z\d_ ./-]*$/.test(name)) return name.match(/[a-z\d]+/g) ?? [];
  return name
    .normalize("NFKC")
    .replace(/([\p{Ll}\d])(\p{Lu})/gu, "$1 $2")
    .replace(/(\p{Lu})(\p{Lu}\p{Ll})/gu, "$1 $2")
    .split(/[^\p{ID_Continue}]|[\p{Pc}\p{Po}\p{Cf}]/u)
    .filter(Boolean);
}

/** `word` with its first letter in upper case. */
export function capitalise(word: string): string {
  const length = (word.codePointAt(0) ?? 0) > 0xffff ? 2 : 1;
  return word.slice(0, length).toUpperCase() + word.slice(length);
}

/** `name` in PascalCase. It may be empty or start with a digit, so it suits the middle of an identifier. */
export function pascalCase(name: string): string {
  return words(name)
    .map((word) => capitalise(word.toLowerCase()))
    .join("");
}

/** `name` as a camelCase identifier. */
export function camelCase(name: string): string {
  const [first = "", ...rest] = words(name.slice(0, LONGEST_METHOD)).map((word) => word.toLowerCase());
  const joined = first + rest.map(capitalise).join("");
  if (joined === "") return `_${shortHash(name)}`;
  return /^\p{ID_Start}/u.test(joined) ? joined : `_${joined}`;
}
