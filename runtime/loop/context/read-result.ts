// The tool `read_result`. The loop runs it, and not a toolkit, since it reads the calling run's own conversation.

import { asObject, tryJson } from "../../core/json.js";
import { jsonInText } from "../../core/json-in-text.js";
import { oneLine } from "../../core/text.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { MAX_TOOLS } from "../../tools/menu.js";
import type { ChatMessage } from "../messages.js";
import { perToolSet, type ToolList } from "../model.js";
import { findResult, otherFiles, wholeText } from "./handles.js";

const NAME = "read_result";
/** For a toolkit that has a `read_result` of its own. */
const OTHER_NAME = "read_stored_result";
/** Room for the line that says where to go on, so that a page is not itself too large a result. */
const NOTE = 120;
/** How much is shown on each side of a match. */
const AROUND = 150;
const MAX_MATCHES = 30;
const MAX_SEARCH = 1000;

const result = (output: string, isError = false): ToolResult => ({ output, isError, metadata: {} });

const declaration = (name: string): Tool => ({
  name,
  description: "Reads or searches an earlier tool result that was cut or cleared, by the handle shown in its place.",
  inputSchema: {
    type: "object",
    properties: {
      handle: { type: "string" },
      offset: { type: "integer", description: "The character to start at. Default: 0." },
      length: { type: "integer", description: "The most characters to give." },
      search: { type: "string", description: "Gives only the places that have this text, in any letter case." },
    },
    required: ["handle"],
  },
  source: "native",
  execute: async () => result(`${name} can be called only by the model of a run.`, true),
});

/** The tool's name beside the tools of `toolkit`. */
export function readerName(toolkit: { get(name: string): unknown } | undefined): string {
  return toolkit?.get(NAME) ? OTHER_NAME : NAME;
}

const NO_TOOLS: ToolList = { revision: 0, tools: () => [] };

const extendedBy = (name: string) =>
  perToolSet((toolkit: ToolList): ToolList => {
    const own = toolkit.tools();
    if (own.length === MAX_TOOLS) return toolkit;
    const all = [...own, declaration(name)];
    return { revision: 0, tools: () => all };
  });
const [withName, withOtherName] = [extendedBy(NAME), extendedBy(OTHER_NAME)];

/** `toolkit`'s tools, and after them the reader, by its `readerName`. Where there is no room for it, `toolkit` itself. */
export const withReader = (name: string, toolkit = NO_TOOLS): ToolList =>
  (name === NAME ? withName : withOtherName)(toolkit);

function page(text: string, offset: number, chars: number): string {
  let end = Math.min(offset + chars, text.length);
  // Half a character would be lost on both pages.
  if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
  const rest = end < text.length ? `\n[Characters ${offset} to ${end} of ${text.length}. Go on at offset ${end}.]` : "";
  return text.slice(offset, end) + rest;
}

function matches(text: string, search: string, offset: number, chars: number): string {
  const pattern = new RegExp(search.replace(/[^\w\s]/g, "\\$&"), "gi");
  pattern.lastIndex = offset;
  const around = Math.min(AROUND, Math.floor(chars / 4));
  let found = "";
  for (let count = 0, match = pattern.exec(text); match; count++, match = pattern.exec(text)) {
    const start = Math.max(0, match.index - around);
    const place = `[At offset ${start}]\n${text.slice(start, pattern.lastIndex + around)}\n`;
    const isFull = count === MAX_MATCHES || (count > 0 && found.length + place.length > chars);
    if (isFull) return `${found}[There are more. Search on at offset ${match.index}.]`;
    found += place;
  }
  return found || `There is no match from offset ${offset} on.`;
}

const noSuchHandle = (handle: string) =>
  result(`No result in this conversation has the handle "${oneLine(handle, 100)}".`, true);

const isCount = (value: unknown): value is number => Number.isInteger(value) && (value as number) >= 0;

/** Answers a call of the tool from one conversation's `messages`, within `maxResult` characters. */
export function readResult(messages: readonly ChatMessage[], args: unknown, maxResult: number): ToolResult {
  const given = asObject(args);
  // Some models send null or an empty value for what they leave out.
  const [offset, length, search] = [given.offset || 0, given.length || Number.MAX_SAFE_INTEGER, given.search || ""];
  if (typeof given.handle !== "string" || typeof search !== "string" || !isCount(offset) || !isCount(length)) {
    return result(`"handle" and "search" must be text, and "offset" and "length" whole numbers from 0.`, true);
  }
  if (search.length > MAX_SEARCH) return result(`"search" may have ${MAX_SEARCH} characters at most.`, true);
  const stored = findResult(messages, given.handle);
  if (!stored) return noSuchHandle(given.handle);
  const text = wholeText(stored);
  if (offset > text.length) return result(`The result has only ${text.length} characters.`, true);
  const chars = Math.min(length, Math.max(Math.floor(maxResult) - NOTE, NOTE));
  if (search) return result(matches(text, search, offset, chars));
  return { ...result(page(text, offset, chars)), files: offset === 0 ? otherFiles(stored) : [] };
}

/** The reader as a script has it, which gives a whole result. */
export const scriptReader = (name: string): Tool => ({
  ...declaration(name),
  inputSchema: { type: "object", properties: { handle: { type: "string" } }, required: ["handle"] },
  idempotent: true,
});

/** Answers a script's call of the reader from one conversation's `messages`. */
export function readWhole(messages: readonly ChatMessage[], args: unknown): ToolResult {
  const handle = String(asObject(args).handle);
  const stored = findResult(messages, handle);
  if (!stored) return noSuchHandle(handle);
  const text = wholeText(stored);
  // A script's data comes before its notes, and another tool's after its text.
  const lines = [text.split("\n", 1)[0] ?? "", text.slice(text.lastIndexOf("\n") + 1)];
  const onOneLine = () => lines.map((line) => (/^[[{]/.test(line) ? tryJson(line) : undefined)).find(Boolean);
  return { ...result(text), data: jsonInText(text) ?? onOneLine() };
}
