// The only ways in which a peer's text enters a generated file: as a literal, a property name or a comment.
import { capitalise } from "../../core/casing.js";
import { stringifyJson } from "../../core/json.js";
import { printable } from "../../core/text.js";

// What JSON leaves as it is, but an editor or a terminal would act on or hide.
const INVISIBLE = /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]/g;
// Printable ASCII other than `*` and `@`, which a comment can hold as it is.
const PLAIN = /^[ -)+-?A-~]*$/;

/** JSON with every control character escaped. For a string, number, boolean or null it is a TypeScript literal too. */
export function safeJson(value: unknown, indent?: number): string {
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return stringifyJson(value, indent).replace(INVISIBLE, escaped);
}

/** `text` as a template literal that substitutes nothing. */
export function templateLiteral(text: string): string {
  return `\`${text.replace(/[\\`]|\$\{/g, "\\$&")}\``;
}

/** `name` as the key of a property. Which letters an identifier may hold differs between compilers, so those are quoted. */
export function propertyKey(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : safeJson(name);
}

/** `name` as the name of a type. */
export function typeName(name: string): string {
  const capital = capitalise(name);
  return /^[\p{ID_Start}_]/u.test(capital) ? capital : `_${capital}`;
}

/** A doc comment before it is printed. */
export interface Doc {
  paragraphs: (string | undefined)[];
  /** Our own tag names, each with any text. */
  tags?: [name: string, text?: string][];
}

function commentText(text: string): string {
  if (PLAIN.test(text)) return text.trim();
  // A tag of the peer's, such as `@ts-expect-error` or `@internal`, would be an order to the compiler.
  return printable(text.replace(/\r\n?|[\u2028\u2029]/g, "\n"))
    .replace(/\p{Cs}/gu, "\ufffd")
    .replace(/(?<![\w`"])@(?=\w)/g, "\\@")
    .replaceAll("*/", "*\\/")
    .trim();
}

/** A doc comment with its indent and line end, or nothing where there is nothing to say. */
export function docComment({ paragraphs, tags }: Doc, indent = ""): string {
  let text = "";
  for (const paragraph of paragraphs) {
    const prose = paragraph && commentText(paragraph);
    if (prose) text += text === "" ? prose : `\n\n${prose}`;
  }
  for (const [name, value = ""] of tags ?? []) text += `${text === "" ? "" : "\n"}@${name} ${commentText(value)}`;
  if (text === "") return "";
  if (!text.includes("\n")) return `${indent}/** ${text.trimEnd()} */\n`;
  const lines = text.split("\n").map((line) => `${indent} * ${line}`.trimEnd());
  return `${indent}/**\n${lines.join("\n")}\n${indent} */\n`;
}
