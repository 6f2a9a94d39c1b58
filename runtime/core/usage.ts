/** Token counts, alike for every provider. One that is not reported is 0. */
export interface Usage {
  /** All input, cached or not. */
  inputTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  totalTokens: number;
  /** The part of the input that was read from the provider's cache. */
  cacheReadTokens: number;
  /** The part of the input that was written to it. */
  cacheWriteTokens: number;
  /** The part of the output that was reasoning. */
  reasoningTokens: number;
}
