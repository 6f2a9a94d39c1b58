import { ConfigError } from "../../core/errors.js";
import { env } from "../../core/expand.js";
import { asObject, tryJson } from "../../core/json.js";
import type { Token } from "./token.js";

/** One sign-in, with all that is needed to renew it. */
export interface SignIn {
  /** New at each `login`. */
  id: string;
  token: Token;
  tokenUrl: string;
  clientId: string;
  /** As the user wrote it, or as the authorization server issued it. */
  clientSecret?: string | undefined;
  /** The secret is the user's text, in which `${VAR}` expands. */
  ownSecret?: boolean | undefined;
  /** The secret goes in the form, and not in a Basic header. */
  postsSecret?: boolean | undefined;
  /** Renewed by the client credentials grant, and not by a refresh token. */
  machine?: boolean | undefined;
  resource?: string | undefined;
  scope?: string | undefined;
  /** The scopes that the peer has refused calls for, which the next `login` asks for too. */
  wanted?: string[] | undefined;
}

/** The sign-ins of one origin, by the path that each covers. */
export type SignIns = Record<string, SignIn>;

const FORMAT = 1;

/** A path outside any project, in the user's own configuration folder. */
export function homePath(...names: string[]): string {
  const { join } = process.getBuiltinModule("node:path");
  const base =
    env("XDG_CONFIG_HOME") || env("APPDATA") || join(process.getBuiltinModule("node:os").homedir(), ".config");
  return join(env("TOOLNEXUS_HOME") || join(base, "toolnexus-gen"), ...names);
}

/** The file that holds an origin's sign-ins. */
function vaultFile({ origin }: URL): string {
  return homePath("sign-ins", `${encodeURIComponent(origin)}.json`);
}

/** The path that a sign-in at `url` covers. A card's address stands for the agent above it. */
export function coveredPath(url: URL): string {
  return `${url.pathname.replace(/\/\.well-known\/[^/]*$|\/+$/, "")}/`;
}

/** The path, among `signIns`, of the sign-in that covers `url` most closely. */
export function closestPath(signIns: SignIns, url: URL): string | undefined {
  const paths = Object.keys(signIns).filter((path) => coveredPath(url).startsWith(path));
  return paths.sort((a, b) => b.length - a.length)[0];
}

/** The sign-ins that are stored for the origin of `url`. A damaged file holds none, and the next login replaces it. */
export function readSignIns(url: URL): SignIns {
  const fs = process.getBuiltinModule("node:fs");
  const file = vaultFile(url);
  if (!fs.existsSync(file)) return {};
  const { format, signIns } = asObject(tryJson(fs.readFileSync(file, "utf8")));
  if (Number(format) > FORMAT)
    throw new ConfigError("config", `${file} was written by a later toolnexus-gen. Upgrade this one.`);
  return asObject(signIns) as SignIns;
}

/** Lets `change` edit an origin's sign-ins, alone among all processes, and stores them readable by the user only. */
export async function changeSignIns<T>(url: URL, change: (signIns: SignIns) => Promise<T> | T): Promise<T> {
  const [{ withFileLock }, { writeAtomic }] = await Promise.all([
    import("../../core/lock.js"),
    import("../../core/files.js"),
  ]);
  const { mkdir, rm } = process.getBuiltinModule("node:fs/promises");
  const file = vaultFile(url);
  await mkdir(process.getBuiltinModule("node:path").dirname(file), { recursive: true, mode: 0o700 });
  return withFileLock(`${file}.lock`, async () => {
    const signIns = readSignIns(url);
    const result = await change(signIns);
    if (Object.keys(signIns).length === 0) await rm(file, { force: true });
    else await writeAtomic(file, JSON.stringify({ format: FORMAT, signIns }));
    return result;
  });
}
