// The route is in the URL's fragment, so a link works under any mount prefix, and the server has one page to serve.
import { Store } from "../data/store.js";

/** `#/tasks/17?state=failed` has the path `["tasks", "17"]`. */
export interface Route {
  path: string[];
  query: URLSearchParams;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Route {
  const [, path = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)$/s) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

export const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

/** The link to a path. Empty values are left out of its query. */
export function href(path: string[], query: Record<string, string | undefined> = {}): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${path.map(encodeURIComponent).join("/")}${search.size ? `?${search}` : ""}`;
}

/** Follows a link from `href`. With `replace`, the Back button skips the present page. */
export function navigate(link: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", link);
  route.set(current());
}
