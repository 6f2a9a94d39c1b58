import { MiB } from "../../core/limits.js";
import { Scope } from "../../core/scope.js";
import { displayUrl, httpUrl, oneLine } from "../../core/text.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { errorResult } from "../../core/tool-result.js";
import { USER_AGENT } from "../../core/version.js";
import { isOk } from "../../http/body.js";
import { decoderFor, essence, mediaKind } from "../../http/media.js";
import type { HttpResponse } from "../../http/transport.js";
import { defineTool } from "../define-tool.js";
import { viewableType } from "../file-type.js";
import { type AddressTest, addressTest } from "./address.js";
import { guardedRequest } from "./guarded-request.js";
import { page, refusing, shown, ToolRefusal } from "./result.js";

const FETCH_MS = 30_000;
const MOST_REDIRECTS = 5;
const LARGEST_BODY = 8 * MiB;
const HEADERS = { "user-agent": USER_AGENT, accept: "text/markdown, text/html;q=0.9, */*;q=0.8" };

interface Fetched {
  response: HttpResponse;
  bytes: Buffer;
}

function webUrl(text: string, base?: URL): URL {
  const url = httpUrl(text, base);
  if (url && !url.username && !url.password) return url;
  throw new ToolRefusal(
    `${base ? "The page redirects to something that" : "The URL"} is no http or https address, or holds a password.`,
  );
}

/** One request, and as much of its body as the limit allows, and a little more. */
function fetchOnce(url: URL, allowed: AddressTest, scope: Scope): Promise<Fetched> {
  return guardedRequest({ url, method: "GET", headers: HEADERS, scope }, allowed, async (response) => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    await response.read((chunk) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LARGEST_BODY) response.discard();
    });
    return { response, bytes: Buffer.concat(chunks) };
  });
}

async function follow(start: URL, allowed: AddressTest, scope: Scope): Promise<Fetched> {
  let url = start;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const fetched = await fetchOnce(url, allowed, scope);
    const { status, headers } = fetched.response;
    if (status < 300 || status > 308 || headers.location === undefined) return fetched;
    url = webUrl(headers.location, url);
  }
  throw new ToolRefusal(`${displayUrl(start)} redirects more than ${MOST_REDIRECTS} times.`);
}

async function present({ response, bytes }: Fetched, raw: boolean, offset: number): Promise<ToolResult> {
  const { status, headers, url } = response;
  const type = headers["content-type"] ?? "text/plain";
  const viewable = viewableType(bytes);
  const mediaType = viewable ?? essence(type);
  const whole = bytes.length <= LARGEST_BODY;
  const metadata = { status, url: displayUrl(url), mediaType };
  const about = `${mediaType}, ${whole ? bytes.length : `over ${LARGEST_BODY}`} bytes`;
  if (isOk(response) && viewable && whole) {
    return {
      ...shown(`The file (${about}) is attached.`, undefined, metadata),
      files: [{ mediaType, bytes: new Uint8Array(bytes) }],
    };
  }
  const isText = mediaKind(type) !== "file" || !bytes.includes(0);
  if (!isText && isOk(response)) throw new ToolRefusal(`${displayUrl(url)} is not text (${oneLine(about)}).`);
  const body = isText ? (decoderFor(type) ?? new TextDecoder()).decode(bytes) : "";
  const text = /html/.test(mediaType) && !raw ? (await import("./html.js")).pageText(body) : body;
  const part = page(text, offset, metadata);
  const cut = !whole && !part.metadata.truncated;
  const result = cut ? shown(part.output, `the page was cut at ${LARGEST_BODY / MiB} MiB.`, metadata) : part;
  if (isOk(response)) return result;
  const output = `${displayUrl(url)} answered HTTP ${status}.\n${result.output}`.trimEnd();
  return { output, isError: true, metadata: { ...result.metadata, code: "http", outcome: "answered" } };
}

/** The tool that fetches a page from the public internet, or from the private hosts that `allowPrivate` names. */
export function webfetchTool(allowPrivate?: boolean | readonly string[]): Tool {
  const allowed = addressTest(allowPrivate);
  return defineTool({
    name: "webfetch",
    description: "Fetches a web page, and gives its text. A long page comes in parts.",
    inputSchema: {
      type: "object",
      properties: {
        url: { type: "string" },
        raw: { type: "boolean", description: "Gives HTML as it is, and not only its text." },
        offset: { type: "integer", minimum: 0, description: "The character of a long page to start from." },
      },
      required: ["url"],
      additionalProperties: false,
    },
    annotations: { readOnlyHint: true, openWorldHint: true },
    idempotent: true,
    run({ url, raw = false, offset = 0 }, { signal }) {
      const scope = new Scope(signal).deadline(FETCH_MS, "The fetch");
      return refusing(url, async () => present(await follow(webUrl(url), allowed, scope), raw, offset))
        .catch(errorResult)
        .finally(() => scope.close());
    },
  });
}
