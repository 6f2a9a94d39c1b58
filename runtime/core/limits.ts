/** One mebibyte. */
export const MiB = 1024 * 1024;

/** The most that one reply, stream event or source document may hold. */
export const MAX_REPLY_BYTES = 64 * MiB;

/** The most that the parts of one streamed reply may add up to. */
export const MAX_STREAM_BYTES = 256 * MiB;

/** The deepest JSON nesting accepted in a schema or a checked value. */
export const MAX_DEPTH = 256;

/** The default overall time for one call, in milliseconds. */
export const DEFAULT_TIMEOUT = 300_000;

/** The longest delay that timers accept; a longer one would fire at once. */
export const LONGEST_DELAY = 2 ** 31 - 1;
