import type { Contract } from "../runtime/contract/contract.js";
import { clientModule } from "../templates/client-module.js";
import { indexModule } from "../templates/index-module.js";
import { docComment } from "../templates/text.js";
import { SNAPSHOT_SUFFIX, type Snapshot, snapshotText } from "./snapshot.js";
import { planTypes } from "./types/plan.js";
import { followedBy, render } from "./types/tree.js";

export const INDEX_FILE = "index.ts";
const SEAL = /^\/\/ Digest: (\w+)\n/m;

/** A digest of an OpenAPI peer's module and its contract, by which `check` knows it is current without a compiler. */
function digest(contract: Contract, module: string): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  return hash.update(JSON.stringify(contract)).update(module).digest("hex").slice(0, 32);
}

/** Whether a module carries a digest that shows it was printed from `contract`, and has not been edited. */
export function isSealed(contract: Contract, module: string): boolean {
  const found = SEAL.exec(module);
  return found !== null && found[1] === digest(contract, module.replace(SEAL, ""));
}

/** The text of a peer's module, `<name>.ts`. */
export async function printClient(contract: Contract): Promise<string> {
  const plan = planTypes(contract);
  const all = [...plan.operations.flatMap(({ input, output }) => [input, output]), ...plan.definitions];
  const trees = all.map(({ type }) => type);
  const isApi = contract.protocol === "http";
  const texts = isApi
    ? await (await import("./openapi/types.js")).renderTypes(trees)
    : trees.map((tree) => render(tree));
  const module = clientModule({
    contract,
    methods: plan.operations.map((each) => ({ ...each, input: each.input.name, output: each.output.name })),
    declarations: all.map(
      ({ name, doc }, i) => `${docComment(doc)}${followedBy(`export type ${name} =`, texts[i] as string)};\n`,
    ),
  });
  return isApi ? `${module}// Digest: ${digest(contract, module)}\n` : module;
}

/** The files of the `changed` peers, and the index of `all`, by file name. It reads and writes nothing. */
export async function printFiles(changed: Snapshot[], all: Snapshot[] = changed): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const snapshot of changed) {
    const { name } = snapshot.own;
    files.set(`${name}.ts`, await printClient(snapshot.contract)).set(name + SNAPSHOT_SUFFIX, snapshotText(snapshot));
  }
  return files.set(INDEX_FILE, indexModule([...new Set([...all, ...changed].map(({ own }) => own.name))]));
}

/** A TypeScript signature for each operation, in order, and after them the named types that they refer to. */
export function signatures(contract: Contract): string[] {
  const { operations, definitions } = planTypes(contract);
  const calls = operations.map(({ operation, input, output, optional }) => {
    const parameter = followedBy(`input${optional ? "?" : ""}:`, render(input.type));
    return followedBy(`${operation.method}(${parameter}):`, render(output.type));
  });
  const types = definitions.map(({ name, type }) => followedBy(`type ${name} =`, render(type)));
  return [...calls, ...types].map((line) => line.replace("nexus.TextInput", "string"));
}
