import { type CallToolResult, type ContentBlock, isSpecType } from "@modelcontextprotocol/server";
import { toBase64 } from "#platform";
import type { ErrorCode, Outcome } from "../../core/errors.js";
import { asObject, isObject, type JsonObject, jsonForm, tryJson } from "../../core/json.js";
import { jsonInText } from "../../core/json-in-text.js";
import type { FileData } from "../../core/reply.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { EFFECTS, replyResult } from "../../core/tool-result.js";
import { replyBehind } from "../../protocols/mcp/content.js";
import { relayedMeta } from "../../protocols/mcp/revision.js";
import { rewrap } from "../../schema/wrapper.js";
import { isRunCode } from "../../tools/code/tool.js";

// The messages of these name addresses, programs and settings behind the server.
const INTERNAL: unknown[] = [
  "usage",
  "config",
  "origin",
  "source",
  "unreachable",
  "connection-lost",
  "timeout",
  "closed",
  "unauthorized",
  "http",
  "rpc",
  "invalid-reply",
  "invalid-output",
  "invalid-schema",
  "limit",
  "unavailable",
  "store",
] satisfies ErrorCode[];

/** What a remote caller is told about a failure: the tool's own words, or a short line in place of our details. */
export function publicError(name: string, { output, metadata }: ToolResult): string {
  const { code, thrown, outcome, status, rpcMessage } = metadata;
  if (!thrown && !INTERNAL.includes(code)) return output;
  if (typeof rpcMessage === "string") return `${name} failed: ${rpcMessage}`;
  return `${name} failed${thrown ? "" : ` (${code}${status ? ` ${status}` : ""})`}.${EFFECTS[outcome as Outcome] ?? ""}`;
}

function toBlock({ name, mediaType, bytes = new Uint8Array(), url }: FileData, index: number): ContentBlock {
  const typed = mediaType === undefined ? {} : { mimeType: mediaType };
  if (url !== undefined && bytes.length === 0) return { type: "resource_link", uri: url, name: name ?? url, ...typed };
  const [kind] = mediaType?.split("/") ?? [];
  if (kind === "image" || kind === "audio") return { type: kind, data: toBase64(bytes), mimeType: mediaType as string };
  const uri =
    name && URL.canParse(name)
      ? name
      : `attachment:///${encodeURIComponent(Buffer.from(name ?? `file-${index + 1}`).toString())}`;
  const isText = kind === "text" && process.getBuiltinModule("node:buffer").isUtf8(bytes);
  const body = isText ? { text: Buffer.from(bytes).toString() } : { blob: toBase64(bytes) };
  return { type: "resource", resource: { uri, ...typed, ...body } };
}

/** Text and files as content. */
export function toBlocks(text: string, files: FileData[] = []): ContentBlock[] {
  const blocks: ContentBlock[] = text === "" && files.length > 0 ? [] : [{ type: "text", text }];
  return [...blocks, ...files.map(toBlock)];
}

/** The result that another MCP server gave, where the tool has passed it on unchanged. */
export function unchangedResult(result: ToolResult): JsonObject | undefined {
  const reply = replyBehind(result.metadata);
  const made = reply && replyResult(reply);
  if (!made || made.output !== result.output || made.data !== result.data || made.files !== result.files)
    return undefined;
  return asObject(reply.raw);
}

function relayed(result: ToolResult): CallToolResult | undefined {
  const raw = unchangedResult(result);
  if (!raw) return undefined;
  const _meta = relayedMeta(raw._meta);
  const passed = { content: raw.content ?? [], ...(_meta && { _meta }) };
  return isSpecType.CallToolResult(passed) ? (passed as CallToolResult) : undefined;
}

/** A tool's result as MCP carries it. */
export function toCallResult(tool: Tool, result: ToolResult): CallToolResult {
  const { name, outputSchema } = tool;
  const { isError, files = [] } = result;
  const data = rewrap(outputSchema, result.data);
  // A script was told no more of its calls' failures than its caller may know.
  const text = isError && !isRunCode(tool) ? publicError(name, result) : result.output;
  const answer = (!isError && relayed(result)) || { content: toBlocks(text, files) };
  if (isError) return { ...answer, isError };
  // Older revisions wrap a list, which a reader with no schema cannot know. It finds the list in the text.
  if (data === undefined || (outputSchema === undefined && Array.isArray(data) && jsonInText(text))) return answer;
  // Some editors show a model `structuredContent` in place of the text, which has a script's log and notes.
  if (isRunCode(tool) && text !== data && tryJson(text) === undefined) return answer;
  const isPlain = !isObject(data) || Object.getPrototypeOf(data) === Object.prototype;
  return { ...answer, structuredContent: isPlain ? data : jsonForm(data) };
}
