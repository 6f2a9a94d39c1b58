import { isUtf8 } from "node:buffer";
import { fromBase64 } from "#platform";
import { isViewable } from "../../http/media.js";
import { longerSide, viewableType } from "../../tools/file-type.js";
import { type MessageFile, safeMediaType, type ToolMessage, type UserMessage } from "../messages.js";

/** A file that a provider may be able to take. It has `base64` where `url` is a `data:` URL. */
export interface Attachment {
  kind: "image" | "pdf" | "other";
  name: string;
  mediaType: string;
  url: string;
  base64: string | undefined;
}

/** The most bytes of an image and of a PDF, and the most pixels on an image's side. */
export interface FileLimits {
  image: number;
  pdf: number;
  side: number;
}

/** How a provider writes text and files. `file` gives `undefined` for one that it cannot take. */
export interface PartForms {
  limits: FileLimits;
  text(text: string): unknown;
  file(file: Attachment): unknown;
}

const TEXT = /^text\/|^application\/(x-)?(json|xml|yaml|toml|javascript|ndjson)$|\+(json|xml)$/;
const NEVER_TEXT = /^(image|audio|video|font)\/|pdf|zip/;
const INLINE = /^data:([^,]*);base64,/i;
const TAB = 9;

/** A file with its bytes, where the conversation holds them, and the type that they give it. */
interface OpenFile {
  mediaType: string;
  kind: Attachment["kind"];
  base64?: string;
  bytes?: Uint8Array;
}

function kindOf(mediaType = ""): Attachment["kind"] {
  if (mediaType === "application/pdf") return "pdf";
  return isViewable(mediaType) ? "image" : "other";
}

function open(file: MessageFile): OpenFile {
  const inline = INLINE.exec(file.url);
  const declared = safeMediaType(file.mediaType ?? inline?.[1]);
  if (!inline) return { mediaType: declared, kind: kindOf(declared) };
  const base64 = file.url.slice(inline[0].length);
  const bytes = fromBase64(base64);
  const found = viewableType(bytes);
  return { mediaType: found ?? declared, kind: kindOf(found), base64, bytes };
}

function textIn({ mediaType, kind, bytes }: OpenFile): string | undefined {
  if (!bytes || kind !== "other") return undefined;
  const isText =
    TEXT.test(mediaType) || (!NEVER_TEXT.test(mediaType) && isUtf8(bytes) && bytes.every((byte) => byte >= TAB));
  return isText ? new TextDecoder().decode(bytes) : undefined;
}

/** The text of a file that is shown as text, or `undefined` for any other. */
export function inlineText(file: MessageFile): string | undefined {
  return textIn(open(file));
}

function isTooLarge({ kind, bytes }: OpenFile, limits: FileLimits): boolean {
  if (!bytes || kind === "other") return false;
  return bytes.length > limits[kind] || (kind === "image" && longerSide(bytes) > limits.side);
}

function filePart(file: MessageFile, forms: PartForms, mayFetch: boolean): unknown {
  const opened = open(file);
  const { mediaType, kind, base64 } = opened;
  const label = `${file.name ? `File ${JSON.stringify(file.name)}` : "A file"} (${mediaType})`;
  const text = textIn(opened);
  if (text !== undefined) return forms.text(`[${label}]\n${text}`);
  if (isTooLarge(opened, forms.limits))
    return forms.text(`[${label} was attached, but is too large to be shown to you]`);
  const name = file.name ?? (kind === "pdf" ? "document.pdf" : "file");
  const url = base64 === undefined ? file.url : `data:${mediaType};base64,${base64}`;
  // Bytes that are not what their name says would be refused.
  const isMislabelled = kind === "other" && isViewable(mediaType);
  const usable = base64 === undefined ? mayFetch && /^https?:/i.test(url) && URL.canParse(url) : !isMislabelled;
  const part = usable ? forms.file({ kind, name, mediaType, url, base64 }) : undefined;
  const where = base64 === undefined ? `is at ${url}` : "was attached, but cannot be shown to you";
  return part ?? forms.text(`[${label} ${where}]`);
}

/** A message's files as parts. What cannot be shown is named in words, and so is any URL that a tool gave. */
function fileParts(message: UserMessage | ToolMessage, forms: PartForms): unknown[] {
  return (message.files ?? []).map((file) => filePart(file, forms, message.role === "user"));
}

/** A message's text, which providers do not allow to be blank. */
export function textOf({ content }: UserMessage | ToolMessage): string {
  return content.trim() === "" ? "(empty)" : content;
}

/** A message's text and files as parts, or its text alone where it has no files. */
export function contentOf(message: UserMessage | ToolMessage, forms: PartForms): string | unknown[] {
  if (!message.files?.length) return textOf(message);
  return [...(message.content.trim() ? [forms.text(message.content)] : []), ...fileParts(message, forms)];
}

/** For providers whose results hold text only: the results' files, as a user message to follow them. */
export function filesAfter(results: ToolMessage[], forms: PartForms): unknown[] {
  const withFiles = results.filter(({ files }) => files?.length);
  if (withFiles.length === 0) return [];
  const content = withFiles.flatMap((result) => [
    forms.text(`[From the result of ${result.name}, call ${result.toolCallId}:]`),
    ...fileParts(result, forms),
  ]);
  return [{ role: "user", content }];
}

/** For providers whose results have no error flag: a result whose text says so. */
export function withErrorPrefix(result: ToolMessage): ToolMessage {
  return result.isError ? { ...result, content: `Error: ${result.content}` } : result;
}
