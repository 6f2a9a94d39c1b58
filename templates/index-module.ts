import { header } from "./header.js";
import { clientNames } from "./names.js";

/** The module that exports all the peers of a folder. */
export const INDEX_FILE = "index.ts";

/** What may end the name of a module that `index.ts` imports. */
export const IMPORT_EXTENSIONS = ["js", "ts", "none"] as const;

/** What ends the name of each module that `index.ts` imports. */
export type ImportExtension = (typeof IMPORT_EXTENSIONS)[number];

/** How `index.ts` imports. */
export interface ImportStyle {
  extension: ImportExtension;
  /** The user chose it, so the file records it for later runs. */
  chosen?: boolean | undefined;
  /** No tsconfig allows `.ts`, and a tool that brings its own, as Next.js does, would refuse it. */
  unchecked?: boolean | undefined;
}

const CHOSEN = "// --import-extension";
const UNCHECKED = "// @ts-nocheck: there is no tsconfig. Once there is one, run toolnexus-gen again.\n";

/** What ends an import of a generated module. */
export function importSuffix(extension: ImportExtension): string {
  return extension === "none" ? "" : `.${extension}`;
}

/** The style that an index was written in. */
export function importStyleOf(index: string): ImportStyle | undefined {
  const match = /from "\.\/[\w-]+(?:\.(js|ts))?";/.exec(index);
  const extension = (match?.[1] ?? "none") as ImportExtension;
  return match ? { extension, chosen: index.includes(CHOSEN), unchecked: index.includes(UNCHECKED) } : undefined;
}

/** `index.ts`: each peer's factory and client type, and its whole module under its own name. */
export function indexModule(peers: string[], { extension, chosen, unchecked }: ImportStyle): string {
  const factories = new Set(peers.map((peer) => clientNames(peer).factory));
  const blocks = peers.toSorted().map((peer) => {
    const { factory, client, module } = clientNames(peer);
    const from = `from "./${peer}${importSuffix(extension)}";`;
    const whole = factories.has(module) ? `${module}_` : module;
    return `export { ${factory}, type ${client} } ${from}\nexport * as ${whole} ${from}\n`;
  });
  const notes = (chosen ? `${CHOSEN} ${extension}\n` : "") + (unchecked ? UNCHECKED : "");
  return [header("the snapshots in this folder") + notes, ...blocks].join("\n");
}
