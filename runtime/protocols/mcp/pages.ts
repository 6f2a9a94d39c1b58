import { LimitError, ProtocolError } from "../../core/errors.js";
import { type JsonObject, stringifyJson } from "../../core/json.js";
import { MAX_STREAM_BYTES, MiB } from "../../core/limits.js";

const MAX_PAGES = 10_000;
const MAX_ITEMS = 100_000;

/** A server's lists. `key` is the member of a page that holds its items. */
export const LISTS = {
  "tools/list": { key: "tools", noun: "tool" },
  "prompts/list": { key: "prompts", noun: "prompt" },
  "resources/list": { key: "resources", noun: "resource" },
  "resources/templates/list": { key: "resourceTemplates", noun: "resource template" },
};

export type ListMethod = keyof typeof LISTS;

export function isList(method: string): method is ListMethod {
  return Object.hasOwn(LISTS, method);
}

/** The items of every page of a list. `label` names the server. */
export async function listAll(
  method: ListMethod,
  label: string,
  pageFor: (params: JsonObject) => Promise<JsonObject>,
): Promise<unknown[]> {
  const { key, noun } = LISTS[method];
  const invalid = (what: string) => new ProtocolError("invalid-reply", `${label} ${what}.`, { outcome: "answered" });
  const pages: unknown[][] = [];
  const cursors = new Set<string>();
  let params: JsonObject = {};
  let count = 0;
  let size = 0;
  for (;;) {
    const page = await pageFor(params);
    const { [key]: items, nextCursor: cursor } = page;
    if (!Array.isArray(items)) throw invalid(`answered ${method} with no list of "${key}"`);
    // An empty cursor is a valid one, but some servers mean "no more" by it, and then answer it with the first page.
    const again = params.cursor === "" && pages.some((earlier) => stringifyJson(earlier) === stringifyJson(items));
    if (again) return pages.flat();
    pages.push(items);
    if (typeof cursor !== "string") return pages.flat();
    if (cursors.has(cursor)) throw invalid(`repeats a page of its ${noun} list, so the list has no end`);
    count += items.length;
    size += stringifyJson(page).length;
    if (pages.length >= MAX_PAGES || count > MAX_ITEMS || size > MAX_STREAM_BYTES) {
      const limits = `${MAX_PAGES} pages, ${MAX_ITEMS} ${noun}s or ${MAX_STREAM_BYTES / MiB} MiB`;
      throw new LimitError("limit", `${label} has a ${noun} list past the limit of ${limits}.`, {
        outcome: "answered",
      });
    }
    cursors.add(cursor);
    params = { cursor };
  }
}
