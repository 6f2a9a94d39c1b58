import type { Call } from "../../client/connection.js";
import type { Operation } from "../../client/contract.js";
import type { Paging } from "../../client/http-binding.js";
import type { CallRequest } from "../../client/peer-client.js";
import { ProtocolError } from "../../core/errors.js";
import { asObject, asText, stringifyJson } from "../../core/json.js";
import type { Reply } from "../../core/reply.js";

/** A call that may be for a later page, whose address then replaces the input's path and query. */
export type PageCall = Call & { pageUrl?: URL | undefined };

/** Where each reply came from. It is not in the reply, since its query may hold a key. */
export const replyUrls = new WeakMap<Reply, URL>();

const LINK = /<([^<>]*)>((?:"[^"]*"|[^<"])*)/g;
// Each parameter is matched whole, so that a `rel` inside a quoted title is not taken for one.
const PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;,]*))/g;

/** The target of the link to the next page in a `Link` header. */
function nextLink(header = ""): string | undefined {
  for (const [, target, parameters = ""] of header.matchAll(LINK)) {
    const [, , quoted, bare] =
      [...parameters.matchAll(PARAMETER)].find(([, name]) => name?.toLowerCase() === "rel") ?? [];
    if ((quoted ?? bare)?.toLowerCase().split(/\s+/).includes("next")) return target;
  }
  return undefined;
}

/** The value at a path such as `data.-1.id`, where a negative index counts from the end. */
function valueAt(data: unknown, path: string): unknown {
  const step = (value: unknown, key: string) => (Array.isArray(value) ? value.at(Number(key)) : asObject(value)[key]);
  return path.split(".").reduce(step, data);
}

/** `input` with the cursor in a parameter, or with `body.` before its name in the body. */
function withCursor(input: unknown, cursor: string, value: unknown): unknown {
  const given = asObject(input);
  if (!cursor.startsWith("body.")) return { ...given, [cursor]: value };
  const set = (holder: unknown, [key, ...rest]: string[]): unknown =>
    key === undefined ? value : { ...asObject(holder), [key]: set(asObject(holder)[key], rest) };
  return set(given, cursor.split("."));
}

/** The cursor or the address of the page after `reply`, if there is one. */
function nextOf({ data, metadata }: Reply, paging: Paging | undefined): unknown {
  if (!paging) return nextLink(asText(asObject(metadata.headers).link));
  if (paging.more !== undefined && !valueAt(data, paging.more)) return undefined;
  const next = valueAt(data, paging.next) ?? "";
  if (next !== "" && next !== false) return next;
  if (paging.more === undefined) return undefined;
  const message = `The reply says that there are more pages, but has nothing at "${paging.next}".`;
  throw new ProtocolError("invalid-reply", message, { outcome: "answered" });
}

/** The reply to a call, and then the reply for each next page, each asked for only when it is wanted. */
export async function* pages(
  run: (request: CallRequest) => Promise<Reply>,
  first: CallRequest & { operation: Operation },
): AsyncGenerator<Reply, void, undefined> {
  const paging = first.operation.http?.pages;
  const seen = new Set<string>();
  for (let request: CallRequest & Pick<PageCall, "pageUrl"> = first; ; ) {
    const reply = await run(request);
    // The caller is free to change the reply.
    const next = nextOf(reply, paging);
    yield reply;
    if (next === undefined) return;
    const refuse = (fault: string) =>
      new ProtocolError("invalid-reply", `The next page of ${first.operation.method}() ${fault}.`, {
        outcome: "answered",
      });
    if (seen.size === seen.add(stringifyJson(next)).size) throw refuse("is one that has been read already");
    const base = replyUrls.get(reply)?.href;
    if (paging?.cursor !== undefined) request = { ...first, input: withCursor(first.input, paging.cursor, next) };
    else if (typeof next === "string" && URL.canParse(next, base)) request = { ...first, pageUrl: new URL(next, base) };
    else throw refuse('has no address. If it has a cursor, name the input that takes it in "cursor"');
  }
}
