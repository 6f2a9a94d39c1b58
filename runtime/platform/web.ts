// What differs between platforms, for browsers and edge runtimes. `node.ts` documents each name.
import type { ClientCredentialsOptions } from "../auth/client-credentials.js";
import { ConfigError } from "../core/errors.js";
import { sendWith } from "../net/fetch.js";
import type { Auth, Send, StoredAuth } from "../net/transport.js";

export const isNode: boolean = false;

export const send: Send = sendWith((url, init) => fetch(url, init));

export const storedAuth: StoredAuth = async () => undefined;

// Only a bundle that imports `clientCredentials` pays for it.
export function configuredClient(_options: ClientCredentialsOptions): Auth {
  throw new ConfigError("config", "Off Node, pass an OAuth client in code, as clientCredentials({ … }).");
}

// These platforms cannot interrupt running code.
export function bounded<T>(work: () => T, _ms: number): T {
  return work();
}

export function toBase64(bytes: Uint8Array): string {
  const step = 0x8000;
  let binary = "";
  for (let i = 0; i < bytes.length; i += step) binary += String.fromCharCode(...bytes.subarray(i, i + step));
  return btoa(binary);
}

export function fromBase64(text: string): Uint8Array {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
