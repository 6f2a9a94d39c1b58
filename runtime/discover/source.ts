import type { Source } from "../contract/contract.js";
import { expand } from "../core/expand.js";
import { oneLine } from "../core/text.js";

/** Reads a source as it is typed on the command line: a URL, `host:port`, a variable that holds either, or a file. */
export function parseSource(text: string): Source {
  if (/^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/i.test(text)) return { url: `http://${text}` };
  const start = text.startsWith("${") ? expand(text, "the source") : text;
  return /^[a-z][a-z\d+.-]+:\/\//i.test(start) ? { url: text } : { file: text };
}

/** A source as it may be shown in a message. */
export function sourceLabel({ url, file, command }: Source): string {
  return oneLine(url?.replace(/\?.*/, "").replace(/\/\/[^/]*@/, "//") ?? file ?? command ?? "the peer");
}
