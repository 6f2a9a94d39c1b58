import { join, relative } from "node:path";
import type { Contract } from "../runtime/client/contract.js";
import { isLearnable } from "../runtime/client/learnt.js";
import { asObject, asTexts, tryJson } from "../runtime/core/json.js";
import { oneLine } from "../runtime/core/text.js";
import { PROTOCOLS } from "../runtime/protocols/registry.js";
import { propertyKey } from "../runtime/schema/typescript/text.js";
import { addressOptions } from "../templates/client-module.js";
import { INDEX_FILE, importStyleOf, importSuffix } from "../templates/index-module.js";
import { clientNames } from "../templates/names.js";
import { ancestors, currentText, type FileChange } from "./files.js";
import type { Generated } from "./generate.js";
import { portablePath } from "./project.js";
import { count } from "./terminal/style.js";

const fs = process.getBuiltinModule("node:fs");

const INSTALLERS = { "pnpm-lock.yaml": "pnpm add", "yarn.lock": "yarn add", "bun.lock": "bun add" };
const SAMPLES: Record<string, string> = { number: "1", integer: "1", boolean: "true", array: "[]", object: "{}" };

/** One line for each file. */
export function fileLines(files: FileChange[]): string[] {
  return files.map(({ path, changed }) => `${changed ? "wrote    " : "unchanged"} ${path}`);
}

/** Says which variables stand in for secrets. */
export function variableLines(variables: Generated["variables"]): string[] {
  const lines = variables.map(({ name, place }) => `  \${${name}} for ${oneLine(place)}`);
  return lines.length > 0
    ? ["Secrets were left out of the files. Set these variables where the client runs:", ...lines]
    : [];
}

function sample(schema: unknown): string {
  const { type, enum: values, const: constant } = asObject(schema);
  const value = constant ?? asTexts(values)[0];
  if (typeof value === "string") return JSON.stringify(oneLine(value, 40));
  return typeof type === "string" && Object.hasOwn(SAMPLES, type) ? (SAMPLES[type] as string) : '"..."';
}

function exampleCall({ operations, protocol }: Contract): string {
  // The example may be pasted and run, so it prefers a call that changes nothing.
  const operation =
    operations.find(({ annotations, http }) => annotations?.readOnlyHint || http?.method === "GET") ?? operations[0];
  if (!operation) return PROTOCOLS[protocol].sendsMessages ? '$send("...")' : '$call("...")';
  if (PROTOCOLS[protocol].sendsMessages && operation.input === undefined) return `${operation.method}("...")`;
  const { required, properties } = asObject(operation.input);
  const keys = asTexts(required).map((key) => `${propertyKey(oneLine(key, 40))}: ${sample(asObject(properties)[key])}`);
  return `${operation.method}(${keys.length > 0 ? `{ ${keys.slice(0, 6).join(", ")} }` : ""})`;
}

function usageLines(contract: Contract, out: string): string[] {
  const { factory } = clientNames(contract.name);
  const { extension = "js" } = importStyleOf(currentText(join(out, INDEX_FILE)) ?? "") ?? {};
  const path = portablePath(relative("", join(out, contract.name + importSuffix(extension))));
  return [
    `  import { ${factory} } from ${JSON.stringify(path.startsWith("../") ? path : `./${path}`)};`,
    `  const client = ${factory}(${addressOptions(contract).length > 0 ? '{ url: "..." }' : ""});`,
    `  const reply = await client.${exampleCall(contract)};`,
  ];
}

/** The command that installs the runtime, unless code in `out` can already import it. */
function installStep(out: string): string | undefined {
  let installer: string | undefined;
  for (const dir of ancestors(out)) {
    const has = (name: string) => fs.existsSync(join(dir, name));
    if (has("node_modules/toolnexus-gen/package.json")) return undefined;
    // A package can import itself by name.
    if (
      has("package.json") &&
      asObject(tryJson(fs.readFileSync(join(dir, "package.json"), "utf8"))).name === "toolnexus-gen"
    ) {
      return undefined;
    }
    installer ??= Object.entries(INSTALLERS).find(([lock]) => has(lock))?.[1];
  }
  return `${installer ?? "npm install"} toolnexus-gen`;
}

/** Says how many results have no type, and how to get them one. */
function untypedLines(contracts: Contract[]): string[] | false {
  const operations = contracts.flatMap((contract) => contract.operations);
  const untyped = operations.filter((operation) => isLearnable(operation) && !operation.learnt).length;
  return (
    untyped > 0 && [
      `${untyped} of ${count(operations.length, "result")} ${untyped === 1 ? "is" : "are"} untyped. To learn types from real replies, run your program or tests:`,
      "  toolnexus-gen learn -- <command>",
    ]
  );
}

/** What the command says when it has generated: the files, how to use them, and what is left to do. */
export function summary({ out, contracts, files, variables }: Generated): string {
  const [first] = contracts;
  const install = installStep(out);
  const blocks = [
    fileLines(files),
    variables.length > 0 && variableLines(variables),
    first && usageLines(first, out),
    untypedLines(contracts),
    install && [`The client imports toolnexus-gen, which this project lacks: ${install}`],
  ];
  return blocks.flatMap((lines) => (lines ? lines.join("\n") : [])).join("\n\n");
}
