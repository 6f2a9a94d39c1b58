import type { ImportExtension } from "../../templates/index-module.js";
import { generateClients } from "../generate.js";
import { summary } from "../summary.js";
import { say, usageError, warn } from "../terminal/output.js";
import { defineCommand } from "./command.js";
import { PROJECT_OPTIONS, readOptions, SOURCE_OPTIONS } from "./options.js";

export const command = defineCommand({
  usage: ["<source>... [options]", "[options] -- <command> [args...]", "[--out DIR]"],
  description:
    "Writes a typed TypeScript client for each source: an agent card or the URL above it, an MCP endpoint, a saved tool\n" +
    "list, an OpenAPI document, or a config file that lists several. After `--` comes the command of a stdio MCP server.\n" +
    "With no source, it prints the clients again from their snapshots, offline.",
  options: {
    ...PROJECT_OPTIONS,
    name: { type: "string", short: "n", value: "NAME", help: "Name the peer, or pick one peer of a config file" },
    only: { type: "string", multiple: true, value: "GLOB", help: "Keep only these operations, by wire name" },
    ...SOURCE_OPTIONS,
    "import-extension": {
      type: "string",
      value: "js|ts|none",
      help: "How index.ts imports. Default: as the tsconfig can",
    },
    paths: { type: "boolean", help: "Also write <name>.paths.ts, for openapi-fetch" },
    slim: { type: "boolean", help: "Make an HTTP API's client small, for a browser" },
    verify: { type: "boolean", help: "Type-check the output before writing it" },
  },
  takesCommand: true,
  async run({ values, positionals, rest }) {
    if (positionals.includes("")) throw usageError("A source is empty. If it is a variable, check that it is set.");
    const { out, config, name, only, paths, slim, verify } = values;
    const sources = rest.length > 0 ? [...positionals, rest] : positionals;
    const importExtension = values["import-extension"] as ImportExtension | undefined;
    const generated = await generateClients({
      sources,
      out,
      config,
      name,
      only,
      paths,
      slim,
      verify,
      importExtension,
      ...readOptions(values),
    });
    generated.warnings.forEach(warn);
    say(summary(generated));
    return 0;
  },
});
