import { header } from "./header.js";
import { clientNames } from "./names.js";

/** `index.ts`: each peer's factory and client type, and its whole module under its own name. */
export function indexModule(peers: string[]): string {
  const factories = new Set(peers.map((peer) => clientNames(peer).factory));
  const blocks = peers.toSorted().map((peer) => {
    const { factory, client, module } = clientNames(peer);
    const from = `from "./${peer}.js";`;
    const whole = factories.has(module) ? `${module}_` : module;
    return `export { ${factory}, type ${client} } ${from}\nexport * as ${whole} ${from}\n`;
  });
  return [header("the snapshots in this folder"), ...blocks].join("\n");
}
