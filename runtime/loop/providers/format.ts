import type { JsonObject } from "../../core/json.js";
import type { Tool } from "../../core/tool.js";
import type { Usage } from "../../core/usage.js";
import type { ModelReply, ModelRequest, OnDelta } from "../model.js";
import type { Encoder } from "./history.js";

/** Puts a stream's events together into the reply that the provider would have sent whole. */
export interface Assembler {
  /** Takes one event, and says whether it was the last. */
  add(event: JsonObject): boolean;
  /** The reply, or `undefined` where it did not finish. `closed` says that the stream ended with `[DONE]`. */
  reply(closed: boolean): JsonObject | undefined;
  /** The reply's `usage`, as far as it has come. */
  usage(): unknown;
}

/** What is known of the server that a request goes to. All but the first are learnt from its refusals. */
export interface ServerTraits {
  /** It is the host of the provider that defined the format. */
  official: boolean;
  /** It wants the provider's newer names for fields. Many servers that copy a format know only the older ones. */
  usesNewNames?: boolean;
  /** Its model takes tools only in the Responses format. */
  needsResponses?: boolean;
  refusesJsonMode?: boolean;
  refusesCacheControl?: boolean;
  refusesInclude?: boolean;
  /** The longest reply that it may be asked for. */
  maxOutput?: number;
}

/** What a request is made from. Its `format` is set only where a JSON mode may be used. */
export interface Outgoing extends ModelRequest {
  model: string;
  server: ServerTraits;
}

/** One provider's HTTP format. */
export interface ProviderFormat extends Encoder {
  /** As OpenTelemetry names it. */
  provider: string;
  baseUrl: string;
  /** The endpoint's path, given the path of the base URL. */
  path(base: string): string;
  headers: Record<string, string>;
  keyHeader(key: string): Record<string, string>;
  /** The field that holds the history. */
  historyField: string;
  /** The items that stand before the history. */
  opening?(request: ModelRequest): unknown[];
  /** The other fields. */
  fields(request: Outgoing): JsonObject;
  /** What the body of a refusal says about the server. Where that is news, the request is made again. */
  learn(said: string): Partial<ServerTraits> | undefined;
  /** Fields for the last tool's declaration. */
  afterTools?(request: Outgoing): JsonObject | undefined;
  /** Whether its own host may drop a connection that waits for a whole reply. */
  prefersStream?: boolean;
  declare(tools: Tool[]): unknown[];
  assembler(onDelta: OnDelta): Assembler;
  /** Reads a reply's `usage`. */
  usage(counts: JsonObject): Usage;
  /** `undefined` where `reply` is not one of this format. `sent` are the request's fields. */
  decode(reply: JsonObject, sent: JsonObject): ModelReply | undefined;
  withText(native: unknown, text: string): unknown;
}

/** `value` if it is a string, else an empty one. */
export function textOrEmpty(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** What a stop reason means by `stops`, which has the clean ones as `undefined`. Some servers give none. */
export function stopIn(stops: ReadonlyMap<string, ModelReply["stop"]>, reason: unknown): ModelReply["stop"] {
  if (reason === undefined || reason === null || reason === "") return undefined;
  // Gemini adds details after a colon.
  const word = textOrEmpty(reason).replace(/:.*/s, "").toLowerCase();
  return stops.has(word) ? stops.get(word) : "unknownStop";
}

/** The entries of a table of stops for the reasons that end a turn cleanly. */
export const cleanStops = (...reasons: string[]) => reasons.map((reason) => [reason, undefined] as const);
