import type { ServerResponse } from "node:http";
import type { Usage } from "../../core/usage.js";
import type { ModelStyle } from "../../loop/options.js";

/** A call that a mock model makes. */
export interface MockModelCall {
  name: string;
  /** Default: none. A string is sent as it is, so it can be faulty JSON. */
  args?: unknown;
  id?: string | undefined;
}

/** What a mock model answers to one request. */
export interface MockTurn {
  text?: string | undefined;
  calls?: readonly MockModelCall[] | undefined;
  /** What it thinks first. It is signed as its provider signs it. */
  reasoning?: string | undefined;
  /** `"length"` cuts the turn short, in its provider's words. Any other stop reason is sent as it is. */
  stop?: string | undefined;
  /** In place of the counted tokens. */
  usage?: Partial<Usage> | undefined;
  /** The name that it answers under. Default: the one that was asked for. */
  model?: string | undefined;
  /** Fails the request with this HTTP status, and with `text` as the error's message. */
  status?: number | undefined;
}

/** A request that a mock model was sent. */
export interface MockModelRequest {
  style: ModelStyle;
  path: string;
  headers: Record<string, string | string[] | undefined>;
  /** As it was sent. */
  body: string;
  /** The body, parsed. */
  json: Record<string, unknown>;
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** The text of the last user message. */
  prompt: string;
  /** The text of each tool result that has come since the model's last turn. */
  results: string[];
  /** Why it was refused, where it was. */
  refused?: string | undefined;
  /** What it cost, where it was answered. */
  usage?: Usage | undefined;
}

/** Turns in order, of which the last repeats, or a function that gives the turn numbered `n`, from 0. */
export type MockScript =
  | readonly (MockTurn | string)[]
  | ((request: MockModelRequest, n: number) => MockTurn | string | Promise<MockTurn | string>);

/** Which provider a mock model stands for. */
export interface MockModelOptions {
  /** Default: `openai`. */
  style?: ModelStyle | undefined;
  /** The name in `options`. A real model's name brings that model's rules. Default: `mock-model`. */
  model?: string | undefined;
  /** The most tokens in a prompt. Default: no limit. */
  contextWindow?: number | undefined;
  /** Whether every turn starts with signed reasoning. Default: as the named model does. */
  thinking?: boolean | undefined;
  /** `false` keeps `requests` empty, for a long run. */
  record?: boolean | undefined;
  /** @internal Is asked in place of the script. It gives no turn where it writes the reply itself. */
  raw?: ((request: MockModelRequest, response: ServerResponse, n: number) => Promise<MockTurn | undefined>) | undefined;
}

/** A scripted model on a loopback port. */
export interface MockModel extends AsyncDisposable {
  /** The base URL, for any client. */
  url: string;
  /** For `createClient`. */
  options: { baseUrl: string; style: ModelStyle; model: string };
  /** Every request so far, refused ones included. */
  requests: MockModelRequest[];
  /** The tokens of all answered requests. */
  usage: Usage;
  close(): Promise<void>;
}
