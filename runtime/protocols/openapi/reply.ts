import type { Call, CallResult } from "../../client/connection.js";
import type { HttpBinding } from "../../client/http-binding.js";
import { defined, tryJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import type { Reply } from "../../core/reply.js";
import { percentDecode } from "../../core/text.js";
import { isOk, parseReply, readBytes, statusError } from "../../http/body.js";
import {
  decoderFor,
  essence,
  isInRange,
  listsType,
  type MediaKind,
  mediaKind,
  type SequenceFormat,
} from "../../http/media.js";
import type { HttpResponse } from "../../http/transport.js";
import type { ReplyChecks } from "./checks.js";
import { oneOrMore, readItems, streamFormat } from "./items.js";
import { replyUrls } from "./pages.js";
import { type RawItem, readAs } from "./sequences.js";

type ReplyListener = Pick<Call, "emit" | "ready">;

const utf8 = new TextDecoder();
// `stream()` has passed a file on in pieces, and keeps a copy only of one that is no larger than this.
const KEPT_BYTES = 16 * MiB;

/** The name that `Content-Disposition` gives a file, without any folder. */
function fileName(disposition = ""): string | undefined {
  const encoded = /filename\*=utf-8''([^;\s]+)/i.exec(disposition)?.[1];
  const [, quoted, bare] = /filename=(?:"([^"]*)"|([^;\s]+))/i.exec(disposition) ?? [];
  const name = encoded && percentDecode(encoded);
  return (name ?? quoted ?? bare)?.split(/[\\/]/).at(-1) || undefined;
}

/** `response`, with its text also given to the call's listener as it arrives. */
function reporting(response: HttpResponse, type: string, { emit, ready }: ReplyListener): HttpResponse {
  const decoder = decoderFor(type);
  return readAs(response, (onChunk) =>
    response.read((chunk) => {
      onChunk(chunk);
      const text = decoder?.decode(chunk, { stream: true });
      if (text) emit?.({ type: "text", text });
    }, ready),
  );
}

/** Passes a file of any size on as it arrives. Gives its bytes where it is small. */
async function relayFile(response: HttpResponse, { emit, ready }: ReplyListener): Promise<Uint8Array | undefined> {
  let kept: Uint8Array[] | undefined = [];
  let size = 0;
  await response.read((chunk) => {
    size += chunk.length;
    if (size > KEPT_BYTES) kept = undefined;
    kept?.push(chunk);
    // A copy, since a chunk can share its memory with other replies.
    emit?.({ type: "bytes", bytes: new Uint8Array(chunk) });
  }, ready);
  return kept && new Uint8Array(await new Blob(kept as ConstructorParameters<typeof Blob>[0]).arrayBuffer());
}

/** Reads a body that is one thing into `reply`: as its text, or else as a file. */
async function readWhole(
  response: HttpResponse,
  kind: MediaKind,
  { method, download }: Pick<HttpBinding, "method" | "download">,
  call: ReplyListener,
  reply: Reply,
): Promise<void> {
  const { status, headers } = response;
  const ok = isOk(response);
  const type = headers["content-type"] ?? "";
  const isText = kind === "text" || kind === "form";
  const textDecoder = isText ? decoderFor(type) : undefined;
  const decoder = kind === "json" ? utf8 : textDecoder;
  // The length that a HEAD is told is that of a body which is not sent.
  const limit = method === "HEAD" ? Number.POSITIVE_INFINITY : undefined;
  const source = ok && isText && call.emit ? reporting(response, type, call) : response;
  const bytes = await (ok && !decoder && call.ready ? relayFile(response, call) : readBytes(source, limit));
  if (decoder) reply.raw = reply.text = decoder.decode(bytes);
  else if (bytes?.length !== 0 || (ok && download && status !== 204)) {
    const name = fileName(headers["content-disposition"]);
    // A copy, since a chunk can share its memory with other replies.
    const file = defined({ name, mediaType: essence(type) || undefined, bytes: bytes && new Uint8Array(bytes) });
    reply.files.push(file);
    reply.raw = file.bytes;
  }
}

function kindOf({ headers }: HttpResponse): MediaKind {
  return mediaKind(headers["content-type"] || "text/plain");
}

function emptyReply({ status, headers }: HttpResponse): Reply {
  return { data: undefined, mismatches: [], text: "", files: [], raw: "", metadata: { status, headers } };
}

/** `readReply` for a response that no contract describes. */
export async function readPlainReply(response: HttpResponse, method: string): Promise<Reply> {
  const reply = emptyReply(response);
  const kind = kindOf(response);
  await readWhole(response, kind, { method }, {}, reply);
  const { text } = reply;
  if (!isOk(response)) throw statusError(response, text, "", { ...reply, data: tryJson(text) });
  if (kind !== "json") reply.data = text || undefined;
  else if (text.trim() !== "") reply.data = parseReply(text, response.url);
  return reply;
}

/** Reads a response by its media type. Any status but a success throws an `HttpError` that holds the reply. */
export async function readReply(
  response: HttpResponse,
  call: Call,
  checks: ReplyChecks,
  hint: string,
): Promise<CallResult> {
  const binding = call.operation?.http as HttpBinding;
  const { status, headers, url } = response;
  const type = headers["content-type"] ?? "";
  const declared = kindOf(response);
  const reply = emptyReply(response);
  replyUrls.set(reply, url);
  if (!isOk(response)) {
    await readWhole(response, declared, binding, call, reply);
    reply.data = tryJson(reply.text);
    await checks.failure(call, reply);
    throw statusError(response, reply.text, hint, reply);
  }

  const isEmpty = binding.emptyStatuses?.includes(status);
  const format = isEmpty || status === 204 ? undefined : streamFormat(binding, type, call);
  const kind = binding.download ? "file" : declared;
  const asStream = async (how: SequenceFormat, from = response, items?: AsyncIterable<RawItem>) => {
    await readItems(from, how, call, checks, reply, items);
    // Where the operation may also answer with one value, its output schema describes that.
    const isOther = !call.ready && binding.stream && !binding.stream.only && !call.options.outputSchema;
    if (isOther) await checks.list(call, reply);
    return { reply, checked: Boolean(call.ready ?? isOther) };
  };
  if (format) return asStream(format);
  if (kind === "json" && call.ready && !isEmpty) {
    const body = await oneOrMore(response);
    if (typeof body !== "string") return asStream("values", response, body);
    reply.raw = reply.text = body;
  } else await readWhole(response, kind, binding, call, reply);
  if (isEmpty) return { reply };

  const { text } = reply;
  const isText = kind === "text" || kind === "form";
  const isOther = binding.otherTypes?.some((range) => isInRange(type, range)) && !listsType(binding.accept, type);
  const promised = mediaKind(binding.accept?.split(",")[0] ?? "");
  if (kind === "json" && text.trim() !== "") {
    reply.raw = reply.data = tryJson(text);
    if (reply.data !== undefined) return { reply, checked: isOther && !call.options.outputSchema };
    // It is several values in a row, or else not JSON, which reading them will say.
    reply.text = "";
    return asStream(
      "values",
      readAs(response, async (onChunk) => onChunk(new TextEncoder().encode(text))),
    );
  }
  // Servers often send their JSON under another media type.
  if (isText && promised === "json" && text !== "") reply.data = tryJson(text) ?? text;
  else if (isText && (text !== "" || promised === "text")) reply.data = text;
  return { reply, checked: isOther && typeof reply.data !== "object" && !call.options.outputSchema };
}
