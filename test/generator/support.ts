import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { generate } from "toolnexus-gen/generator";
import { writeFiles } from "../support/project.js";

/** A card with these skills, or with `greet`. */
export function card(name, ...ids) {
  return { name, url: "http://127.0.0.1:9/a2a", skills: (ids.length > 0 ? ids : ["greet"]).map((id) => ({ id })) };
}

/** The text of each file in a project's `generated` folder. */
export function contents(dir) {
  const out = join(dir, "generated");
  return Object.fromEntries(
    readdirSync(out)
      .sort()
      .map((file) => [file, readFileSync(join(out, file), "utf8")]),
  );
}

/** Generates into a project, in process. `document` is saved as `file` and is the source; `settings` is the config. */
export function generateIn(dir, { document, file = "peer.json", settings, ...options } = {}) {
  writeFiles(dir, { ...(document && { [file]: document }), ...(settings && { "toolnexus.json": settings }) });
  const config = settings && join(dir, "toolnexus.json");
  return generate({ sources: document ? [join(dir, file)] : [], out: join(dir, "generated"), config, ...options });
}
