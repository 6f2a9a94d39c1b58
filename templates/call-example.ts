// One call as a program that uses the generated client.

import { asList, isObject, type JsonSchema } from "../runtime/core/json.js";
import { innerSchemas, partsOf } from "../runtime/schema/parts.js";
import { propertyKey, safeJson } from "../runtime/schema/typescript/text.js";
import { clientNames } from "./names.js";

/** A call, and where the generated client has its method. */
export interface ExampleCall {
  /** With no client, it is the name of one of the toolkit's own tools. */
  id: string;
  client?: { folder: string; module: string; method: string } | undefined;
  input: unknown;
  inputSchema?: JsonSchema | undefined;
  /** For an A2A message. */
  files?: { name?: string | undefined; mediaType?: string | undefined }[] | undefined;
  contextId?: string | undefined;
}

const ONE_LINE = 60;

function bracketed(open: string, items: string[], close: string): string {
  const line = items.join(", ");
  if (line.length > ONE_LINE || line.includes("\n")) {
    return `${open}\n${items.map((item) => `  ${item.replaceAll("\n", "\n  ")},\n`).join("")}${close}`;
  }
  return open === "{" && line ? `{ ${line} }` : open + line + close;
}

/** A file, which the program reads from its own folder. */
function fileLiteral({ name = "file", mediaType }: { name?: unknown; mediaType?: unknown }): string {
  const type = mediaType ? [`mediaType: ${safeJson(mediaType)}`] : [];
  return bracketed("{", [`name: ${safeJson(name)}`, ...type, `bytes: await readFile(${safeJson(name)})`], "}");
}

/** The program that makes a call, and prints its result. */
export function callExample({ id, client, input, inputSchema = true, files = [], contextId }: ExampleCall): string {
  let readsFiles = files.length > 0;
  function literal(value: unknown, schemas: unknown[]): string {
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value !== "object" || value === null) return safeJson(value ?? null);
    const parts = partsOf(schemas, inputSchema);
    if (!isObject(value)) {
      return bracketed(
        "[",
        asList(value).map((item, at) => literal(item, innerSchemas(parts, at))),
        "]",
      );
    }
    if (typeof value.bytes === "string" && parts.some(({ format }) => format === "binary")) {
      readsFiles = true;
      return fileLiteral(value);
    }
    const members = Object.entries(value).map(([key, member]) => {
      // Written plainly, that key would set the object's prototype.
      const written = key === "__proto__" ? '["__proto__"]' : propertyKey(key);
      return `${written}: ${literal(member, innerSchemas(parts, key))}`;
    });
    return bracketed("{", members, "}");
  }
  const options = [
    ...(contextId ? [`contextId: ${safeJson(contextId)}`] : []),
    ...(files.length > 0 ? [`files: ${bracketed("[", files.map(fileLiteral), "]")}`] : []),
  ];
  const args = [literal(input, [inputSchema]), ...(options.length > 0 ? [bracketed("{", options, "}")] : [])];
  if (!client) {
    return [
      'import type { Toolkit } from "toolnexus-gen";',
      "",
      "declare const toolkit: Toolkit;",
      `const result = await toolkit.execute(${safeJson(id)}, ${args[0]});`,
      "console.log(result.data ?? result.output);",
      "",
    ].join("\n");
  }
  const { factory } = clientNames(client.module);
  const path = `${client.folder || "."}/${client.module}.js`.replace(/^(?!\.\.?\/)/, "./");
  const key = propertyKey(client.method);
  return [
    ...(readsFiles ? ['import { readFile } from "node:fs/promises";'] : []),
    `import { ${factory} } from ${safeJson(path)};`,
    "",
    `const client = ${factory}();`,
    `const reply = await client${key === client.method ? `.${key}` : `[${key}]`}(${args.join(", ")});`,
    "console.log(reply.data ?? reply.text);",
    "await client.$close();",
    "",
  ].join("\n");
}
