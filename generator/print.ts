import type { Contract, Operation } from "../runtime/client/contract.js";
import { pascalCase } from "../runtime/core/casing.js";
import { VERSION } from "../runtime/core/version.js";
import { planTypes, printSignatures, type TypePlan, type TypeScope } from "../runtime/schema/typescript/plan.js";
import { clientModule, contractValue } from "../templates/client-module.js";
import { clientNames, RUNTIME } from "../templates/names.js";
import { PATHS_SUFFIX, SNAPSHOT_SUFFIX, type Snapshot, snapshotText } from "./snapshot.js";

const SEAL = "// Digest: ";

/** The last line of a module. It shows that this version printed the rest, which saves `check` printing it again. */
function seal(module: string): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  return `${SEAL}${hash.update(VERSION).update(module).digest("hex").slice(0, 16)}\n`;
}

/** Whether `text` is the module that `contract` prints. One that another version sealed may well be. */
export async function isCurrent(contract: Contract, text: string): Promise<boolean> {
  const module = text.slice(0, text.lastIndexOf(SEAL));
  const last = text.slice(module.length);
  if (!/^[^\n]+\n$/.test(last) || !module.endsWith(`${contractValue(contract)};\n`)) return false;
  return last === seal(module) || module === printModule(contract);
}

/** The types of a contract. Its protocol decides which parts of `scope` apply. */
function planContract(contract: Contract, { text, file, webhooks, bigint = false }: TypeScope): TypePlan<Operation> {
  const scopes: Record<Contract["protocol"], TypeScope> = { a2a: { text }, mcp: {}, http: { file, webhooks } };
  const reserved = Object.values(clientNames(contract.name));
  return planTypes(contract, { reserved, bigint, ...scopes[contract.protocol] });
}

/** The types that a contract's module declares. */
export function contractTypes(contract: Contract): TypePlan<Operation> {
  const webhooks = `${pascalCase(contract.name)}Webhooks`;
  return planContract(contract, { text: `${RUNTIME}.TextInput`, file: `${RUNTIME}.FileInput`, webhooks, bigint: true });
}

function printModule(contract: Contract): string {
  return clientModule(contract, contractTypes(contract));
}

/** The text of a peer's module, `<name>.ts`. */
export async function printClient(contract: Contract): Promise<string> {
  const module = printModule(contract);
  return module + seal(module);
}

/** The files of the `changed` peers, by file name. It reads and writes nothing. */
export async function printFiles(changed: Snapshot[]): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const snapshot of changed) {
    const { name } = snapshot.own;
    files.set(`${name}.ts`, await printClient(snapshot.contract)).set(name + SNAPSHOT_SUFFIX, snapshotText(snapshot));
    if (!snapshot.document) continue;
    const { printPaths } = await import("./paths.js");
    files.set(name + PATHS_SUFFIX, await printPaths(name, snapshot.document));
  }
  return files;
}

/** A TypeScript signature for each operation, in order, and after them the named types that they refer to. */
export function signatures(contract: Contract): string[] {
  return printSignatures(planContract(contract, { text: "string", file: "FileData" }));
}
