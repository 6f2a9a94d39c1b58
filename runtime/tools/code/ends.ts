// From a tool's result to what a script gets: `{ data, text, files }`, as from a generated client, or an error.

import { toBase64 } from "#platform";
import { asText, defined, stringifyJson } from "../../core/json.js";
import type { FileData } from "../../core/reply.js";
import type { ToolResult } from "../../core/tool.js";
import type { EndEntry } from "./record.js";

/** A file as a script has it. Its bytes stay outside the sandbox. */
type FileStub = Omit<FileData, "bytes"> & { id: string };

/** A reply's own text, without what `replyResult` adds for a model. It is read from there, as hooks rewrite that. */
function replyText(output: string, json: string | undefined, hasMismatches: boolean): string {
  const note = hasMismatches ? output.lastIndexOf("\nNote: ") : -1;
  const text = note < 0 ? output : output.slice(0, note);
  const end = text.length - (json?.length ?? 0) - 1;
  return json && text[end] === "\n" && text.endsWith(json) ? text.slice(0, end) : text;
}

/** The entry for the end of the call numbered `call`. */
export function endOf(call: number, result: ToolResult): EndEntry {
  const { output, data, files = [], metadata } = result;
  const entry: EndEntry = { type: "end", call, at: Date.now(), text: output };
  if (metadata.editedArgs !== undefined) {
    entry.editedArgs = stringifyJson(metadata.editedArgs);
    // The first line tells a model of the edit.
    const [first = ""] = output.split("\n", 1);
    if (first.endsWith(entry.editedArgs)) entry.text = output.slice(first.length + 1);
  }
  if (result.isError) {
    const { code = "failed", status } = metadata;
    const outcome = asText(metadata.outcome) ?? "answered";
    return { ...entry, failed: true, outcome, rest: stringifyJson({ code, outcome, status }) };
  }
  const json = data === undefined ? undefined : stringifyJson(data);
  entry.text = replyText(entry.text, json, metadata.mismatches !== undefined);
  if (json !== undefined) entry.data = json === entry.text || json;
  if (files.length === 0) return entry;
  const stubs = files.map(
    ({ name, mediaType, url }, i): FileStub => ({ id: `file:${call}:${i}`, name, mediaType, url }),
  );
  const bytes = files.map((file) => (file.bytes ? toBase64(file.bytes) : null));
  return { ...entry, rest: stringifyJson({ files: stubs }), bytes };
}

/** The files that are in what a script returned. */
export function filesIn(json: string, ends: readonly EndEntry[]): FileData[] {
  return ends.flatMap(({ bytes, rest }) => {
    const stubs: FileStub[] = bytes && rest ? JSON.parse(rest).files : [];
    return stubs.flatMap(({ id, ...file }, i) => {
      const content = bytes?.[i];
      if (!json.includes(`"${id}"`)) return [];
      return defined({ ...file, bytes: typeof content === "string" ? Buffer.from(content, "base64") : undefined });
    });
  });
}
