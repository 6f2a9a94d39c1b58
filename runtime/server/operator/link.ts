import { hash, randomBytes } from "node:crypto";
import type { OneTimeLink } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";

const newSecret = () => randomBytes(32).toString("base64url");
// The time that it takes to compare digests says nothing about the secret.
const isSame = (given: string | undefined, secret: string) => hash("sha256", given ?? "") === hash("sha256", secret);

/** The sign-in of `serve --console`: a code that one browser trades, once, for a token that lasts as long as the process. */
export class ConsoleLink implements OneTimeLink {
  /** When the operator was last heard from, by `performance.now()`. */
  seenAt = -Infinity;
  readonly #code = newSecret();
  readonly #token = newSecret();
  readonly #operator: string;
  #isSpent = false;

  constructor(operator: string) {
    this.#operator = operator;
  }

  /** What follows the console's address until the code is spent. A browser sends it to no server, and so to no access log. */
  get fragment(): string {
    return this.#isSpent ? "" : `#code=${this.#code}`;
  }

  redeem(code: string | undefined): string {
    if (this.#isSpent || !isSame(code, this.#code)) {
      const message = "This link has been used, or is from an earlier run. Start the command again for a new one.";
      throw new HttpRefusal("UNAUTHENTICATED", message);
    }
    this.#isSpent = true;
    return this.#token;
  }

  identify(token: string | undefined): string | undefined {
    if (!isSame(token, this.#token)) return undefined;
    this.seenAt = performance.now();
    return this.#operator;
  }
}
