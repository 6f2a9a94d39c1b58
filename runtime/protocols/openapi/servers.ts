import { type HttpApi, TEMPLATE_VARIABLE } from "../../client/http-binding.js";
import { asList, asObject } from "../../core/json.js";
import { httpUrl, LOOPBACK_HOST, WILDCARD_HOST } from "../../core/text.js";

// Stands for the place of a document that was read from a file.
const NOWHERE = new URL("http://document.invalid/");

function serverUrl(server: unknown, from: URL): URL | undefined {
  const { url, variables } = asObject(server);
  if (typeof url !== "string") return undefined;
  const text = url.trim().replace(TEMPLATE_VARIABLE, (whole, name: string) => {
    const variable = asObject(asObject(variables)[name]);
    const value = variable.default ?? asList(variable.enum)[0];
    return typeof value === "string" || typeof value === "number" ? String(value) : whole;
  });
  return text.includes("{") ? undefined : httpUrl(text, from);
}

/** Whether a server is the document's own, though it may name itself as it looks from behind a proxy. */
function isBeside(url: URL, from: URL): boolean {
  if (from === NOWHERE) return url.host === from.host;
  if (url.origin === from.origin || WILDCARD_HOST.test(url.hostname)) return true;
  if (url.host === from.host) return from.protocol === "https:";
  return LOOPBACK_HOST.test(url.hostname) && (!LOOPBACK_HOST.test(from.hostname) || url.port === from.port);
}

/**
 * The server to call, with each variable at its default: the one on the origin that the document came from, else
 * the first. With none listed, that is the root of the document's origin.
 */
export function readServers(servers: unknown, from: URL = NOWHERE): HttpApi {
  const listed = asList(servers).length > 0 ? asList(servers) : [{ url: "/" }];
  const urls = listed.flatMap((server) => serverUrl(server, from) ?? []);
  const url = urls.find(({ origin }) => from !== NOWHERE && origin === from.origin) ?? urls[0];
  if (!url) return {};
  const path = url.pathname.replace(/\/+$/, "");
  if (!isBeside(url, from)) return { baseUrl: url.origin + path };
  return from === NOWHERE ? { basePath: path } : { baseUrl: from.origin + path, basePath: path };
}
