import type { Attributes } from "../core/trace.js";
import type { Usage } from "../core/usage.js";

/** A provider's figure as a count. */
export function count(value: unknown): number {
  return Number.isSafeInteger(value) && (value as number) > 0 ? (value as number) : 0;
}

/** A provider's figures as `Usage`. With none, all is 0. */
export function usageOf(
  input?: unknown,
  output?: unknown,
  read?: unknown,
  write?: unknown,
  reasoning?: unknown,
): Usage {
  return {
    inputTokens: count(input),
    outputTokens: count(output),
    totalTokens: count(input) + count(output),
    cacheReadTokens: count(read),
    cacheWriteTokens: count(write),
    reasoningTokens: count(reasoning),
  };
}

/** The sum of two counts. */
export function addUsage(a: Usage, b: Usage): Usage {
  return usageOf(
    a.inputTokens + b.inputTokens,
    a.outputTokens + b.outputTokens,
    a.cacheReadTokens + b.cacheReadTokens,
    a.cacheWriteTokens + b.cacheWriteTokens,
    a.reasoningTokens + b.reasoningTokens,
  );
}

/** Token counts under the names of OpenTelemetry's GenAI conventions. */
export function usageAttributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.inputTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
  };
}
