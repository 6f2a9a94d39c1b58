import type { Finding } from "./change.js";
import type { Nodes } from "./nodes.js";
import { canonical, resetting, rewording, show } from "./words.js";

/** The keywords that refuse no value, but that a model or a person acts on. */
export const ANNOTATIONS = ["description", "default", "deprecated"];

function valuesOf(nodes: Nodes, keyword: string): Map<string, unknown> {
  const values = nodes.map(({ schema }) => schema[keyword]).filter((value) => value !== undefined);
  return new Map(values.map((value) => [canonical(value), value]));
}

/** What changed in the annotations of one place, wherever among its schemas they stand. */
export function annotationChanges(before: Nodes, after: Nodes): Finding[] {
  const findings: Finding[] = [];
  for (const keyword of ANNOTATIONS) {
    const [old, fresh] = [valuesOf(before, keyword), valuesOf(after, keyword)];
    const gone = [...old].filter(([key]) => !fresh.has(key)).map(([, value]) => value);
    const added = [...fresh].filter(([key]) => !old.has(key)).map(([, value]) => value);
    if (gone.length + added.length === 0) continue;
    if (keyword === "description") {
      const [was, is] = [gone, added].map((texts) => texts.filter((text) => typeof text === "string").join("\n"));
      const change = rewording(was, is);
      if (change) findings.push({ breaking: false, ...change });
    } else if (keyword === "default") {
      const [was, is] = [gone, added].map((values) => (values.length > 0 ? show(values[0]) : undefined));
      findings.push({ breaking: false, text: resetting("the default", was, is) });
    } else if (old.has("true") !== fresh.has("true")) {
      findings.push({ breaking: false, text: `is ${fresh.has("true") ? "now" : "no longer"} deprecated` });
    }
  }
  return findings;
}
