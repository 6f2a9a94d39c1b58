// What a provider's refusal says about the request. Few have a code for it, so this goes by their words.

import { ToolnexusError } from "../../core/errors.js";
import type { ModelError } from "../model-errors.js";

/** A refusal that a smaller or plainer request may get past. */
export interface ContextRefusal {
  /** `bytes` is a body that is too large, and `history` a fault that the provider places in the messages. */
  cause: "length" | "bytes" | "history" | "unknown";
  /** The window and the request's tokens, where the provider gives them. */
  window?: number | undefined;
  tokens?: number | undefined;
}

const TOO_LONG =
  /context[ _](length|window|size|limit)|(prompt|input|conversation|request) (is )?too long|too many (input |prompt )?tokens|maximum prompt length|input token count|input tokens exceed|exceeded model token limit|reduce the length of the messages/i;
const WINDOW = [
  /> (\d+)/,
  /(?:context (?:length|window|size|limit)|prompt length|tokens allowed|configured limit|token limit)(?: is| of|:)?(?: only)? \(?(\d+)/i,
  /(\d+) maximum context/i,
];
const TOKENS = /(?:resulted in|you requested(?: about)?|too long:|token count|request|contains) \(?(\d+)/i;
const HISTORY =
  /\b(messages|input|contents)(\.|\[)\d|tool_(use|result|calls?)\b|tool_(call|use)_id|function[_ ](call|response)|role '|roles must|reasoning|signature|surrogate|content.(filter|management)/i;
const PARAMETER = /reasoning[._]effort|unsupported parameter|unknown parameter/i;

/** Smaller numbers in a refusal are about something else. */
const LEAST_WINDOW = 256;

function figure(pattern: RegExp, words: string): number | undefined {
  const value = Number(pattern.exec(words)?.[1]);
  return value >= LEAST_WINDOW ? value : undefined;
}

/** Reads a model call's error, or gives `undefined` where no change to the conversation could help. */
export function refusalOf(error: unknown): ContextRefusal | undefined {
  if (!(error instanceof ToolnexusError) || (error.code !== "http" && error.code !== "failed")) return undefined;
  const { status, tooLong, peerWords = "" }: ModelError = error;
  if (status !== undefined && ![400, 413, 415, 422, 500].includes(status)) return undefined;
  const words = peerWords.replace(/(?<=\d),(?=\d{3})/g, "");
  if (tooLong || TOO_LONG.test(words)) {
    const window = WINDOW.map((pattern) => figure(pattern, words)).find(Boolean);
    return { cause: "length", window, tokens: figure(TOKENS, words) };
  }
  if (status === 413) return { cause: "bytes" };
  // llama.cpp answers 500 to an image where the model has no eyes, and Ollama's runner dies of a broken one.
  if (status === 500 || status === undefined)
    return /image|multimodal|runner has unexpectedly stopped/i.test(words) ? { cause: "unknown" } : undefined;
  return { cause: HISTORY.test(words) && !PARAMETER.test(words) ? "history" : "unknown" };
}
