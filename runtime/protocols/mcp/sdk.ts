// The adapter to the official SDK, which does the handshake and subscriptions. Its protected members are used only here.
// Other requests go past it, since its `request()` refuses a whole result for one part that it does not know, does not
// say which request an elicitation belongs to, and keeps the process alive while one is open.

import { Client, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import { ConfigError, ToolnexusError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import { LONGEST_DELAY } from "../../core/limits.js";
import { VERSION } from "../../core/version.js";
import { MODERN, NO_VALIDATOR } from "./revision.js";
import type { McpSession } from "./session.js";

// Scopes keep the time, so the SDK's own limit is as far off as a timer allows.
const UNTIMED = { timeout: LONGEST_DELAY };

/** The SDK's client, which sends its messages through a session. */
export class SdkClient extends Client {
  /** The latest failure of one of the SDK's requests, which it reports only in its own words. */
  lastFailure: ToolnexusError | undefined;
  readonly #session: McpSession;
  readonly #bridge: Transport;

  constructor(session: McpSession, modern: boolean) {
    super(
      { name: "toolnexus-gen", version: VERSION },
      {
        capabilities: {
          elicitation: { form: {}, url: {} },
          ...session.host.capabilities,
          ...(modern && { extensions: { "io.modelcontextprotocol/tasks": {} } }),
        },
        versionNegotiation: { mode: modern ? { pin: MODERN } : "legacy" },
        jsonSchemaValidator: NO_VALIDATOR,
      },
    );
    // The one protected member in use. The SDK may rename it in any release.
    if (typeof this._outboundMetaEnvelope !== "function") {
      const message =
        `toolnexus-gen ${VERSION} cannot use this version of @modelcontextprotocol/client, whose Client has no ` +
        "_outboundMetaEnvelope(). Remove any override of that package's version.";
      throw new ConfigError("config", message);
    }
    this.#session = session;
    this.#bridge = {
      start: async () => {},
      send: (message) => this.#send(message),
      close: async () => session.abortRequests(),
      setProtocolVersion(revision) {
        session.transport.revision = revision;
      },
    };
  }

  /** What the negotiated revision wants in the `_meta` of each request. */
  get requestMeta() {
    return this._outboundMetaEnvelope();
  }

  /** Negotiates the revision and the capabilities. */
  shakeHands(): Promise<void> {
    return this.connect(this.#bridge, UNTIMED);
  }

  /** Hands the SDK a message from the server. */
  deliver(message: JsonObject): void {
    this.#bridge.onmessage?.(message as JSONRPCMessage);
  }

  /** Tells the SDK that no more messages will come. */
  disconnect(): void {
    this.#bridge.onclose?.();
  }

  async #send(message: JsonObject): Promise<void> {
    const { id, method } = message;
    if (id === undefined || method === undefined) return this.#session.notify(message);
    const request = this.#session.forward(message);
    try {
      this.deliver({ jsonrpc: "2.0", id, result: await request.result });
    } catch (error) {
      if (error instanceof ToolnexusError) this.lastFailure = error;
      const { code, message: said, data } = request.error ?? {};
      if (!Number.isSafeInteger(code)) throw error;
      // The SDK reads from a refusal which revisions to try.
      this.deliver({ jsonrpc: "2.0", id, error: { code, message: String(said), data } });
    }
  }
}
