import { withoutSecrets } from "../core/caller.js";
import { ConfigError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { jsonForm, mapScalars, parseJson, stringifyJson } from "../core/json.js";
import type { Log } from "../core/log.js";
import { Secrets } from "../core/secrets.js";
import { codeOf } from "../core/text.js";
import type { Caller } from "../core/tool.js";
import { homePath } from "../http/oauth/vault.js";
import type { TaskRequest } from "./service.js";

const CIPHER = "aes-256-gcm";
const IV_BYTES = 12;
const TAG_BYTES = 16;
const SHORTEST_KEY = 32;

/** What a task keeps of its caller. Where that had secret claims, `sealedClaims` is all of it, encrypted. */
type StoredCaller = Caller & { sealedClaims?: string };

/** A stored caller as events and the operator see it. */
export function publicCaller(stored: StoredCaller | undefined): Caller | undefined {
  if (stored?.sealedClaims === undefined) return stored;
  const { sealedClaims: _, ...caller } = stored;
  return caller;
}

/** What a task never shows: the agent's own secrets, and the claims of its caller that the `stored` caller lacks. */
export function taskSecrets(whole: Caller | undefined, stored: StoredCaller | undefined, ofAgent: Secrets): Secrets {
  const secrets = new Secrets();
  secrets.include(ofAgent);
  const shown = stringifyJson(publicCaller(stored) ?? {});
  mapScalars(jsonForm(whole ?? {}), (claim) => {
    if (typeof claim === "string" && !shown.includes(stringifyJson(claim))) secrets.addCredential(claim);
    return claim;
  });
  return secrets;
}

const nodeCrypto = () => process.getBuiltinModule("node:crypto");

const newKey = () => nodeCrypto().randomBytes(SHORTEST_KEY).toString("hex");

/** The key of all this user's processes on this machine, made at first need. It is kept apart from any store. */
function machineKey(): string {
  const fs = process.getBuiltinModule("node:fs");
  const file = homePath("claims-key");
  if (!fs.existsSync(file)) {
    const draft = `${file}.${crypto.randomUUID()}`;
    fs.mkdirSync(homePath(), { recursive: true, mode: 0o700 });
    fs.writeFileSync(draft, newKey(), { mode: 0o600, flush: true });
    try {
      // Of processes that start together, one's link is made, and all read that.
      fs.linkSync(draft, file);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    } finally {
      fs.rmSync(draft);
    }
  }
  return fs.readFileSync(file, "utf8");
}

/** Keeps the secrets among callers' claims, and their webhooks, out of the store, by encrypting them. */
export class CallerSeal {
  readonly #secrets: Secrets;
  readonly #log: Log;
  readonly #isDurable: boolean;
  #text: string | undefined;

  /** With no `claimsKey`, tasks that are `durable` are sealed with the machine's key, and others with this process's. */
  constructor(claimsKey: string | undefined, durable: boolean, secrets: Secrets, log: Log) {
    const text = claimsKey === undefined ? undefined : expand(claimsKey, '"a2a.claimsKey"', secrets);
    if (text !== undefined && text.length < SHORTEST_KEY) {
      throw new ConfigError("usage", `"a2a.claimsKey" must have ${SHORTEST_KEY} random characters or more.`);
    }
    if (text !== undefined) secrets.add(text);
    this.#text = text;
    this.#isDurable = durable;
    this.#secrets = secrets;
    this.#log = log;
  }

  get #key(): Buffer {
    try {
      this.#text ??= this.#isDurable ? machineKey() : newKey();
    } catch (error) {
      this.#log.fault('Secret claims and webhooks will not outlast this process, unless "a2a.claimsKey" is set', error);
      this.#text = newKey();
    }
    return nodeCrypto().hash("sha256", this.#text, "buffer");
  }

  seal({ caller: whole, headers }: TaskRequest): StoredCaller | undefined {
    const caller = whole && withoutSecrets(whole, this.#secrets, headers);
    if (!caller || caller === whole) return caller;
    return { ...caller, sealedClaims: this.encrypt(whole, caller.id) };
  }

  /** A JSON value as text that only `decrypt` with the same `context` can read. */
  encrypt(value: object, context: string): string {
    const iv = nodeCrypto().randomBytes(IV_BYTES);
    const cipher = nodeCrypto().createCipheriv(CIPHER, this.#key, iv).setAAD(Buffer.from(context));
    return Buffer.concat([iv, cipher.update(stringifyJson(value)), cipher.final(), cipher.getAuthTag()]).toString(
      "base64",
    );
  }

  /** What was encrypted, or `undefined` where that was done with another key. */
  decrypt<T>(text: string, context: string): T | undefined {
    const sealed = Buffer.from(text, "base64");
    try {
      const decipher = nodeCrypto().createDecipheriv(CIPHER, this.#key, sealed.subarray(0, IV_BYTES));
      decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
      const opened = Buffer.concat([decipher.update(sealed.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]);
      return parseJson<T>(opened.toString());
    } catch {
      return undefined;
    }
  }

  /** The caller with all its claims, or with those that are no secret where another key sealed the rest. */
  open(caller: StoredCaller | undefined): Caller | undefined {
    if (caller?.sealedClaims === undefined) return caller;
    const whole = this.decrypt<Caller>(caller.sealedClaims, caller.id);
    if (whole) return whole;
    const why = 'another machine sealed them. If it needs them, give every node the same "a2a.claimsKey".';
    this.#log.fault("A task runs without its caller's secret claims", why);
    return publicCaller(caller);
  }
}
