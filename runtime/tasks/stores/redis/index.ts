import { ConfigError } from "../../../core/errors.js";
import { expand } from "../../../core/expand.js";
import { checkOptions, type OptionTable } from "../../../core/options.js";
import { Secrets } from "../../../core/secrets.js";
import type { SharedStore } from "../backend.js";
import { DAY, MAX_DURABLE_BYTES } from "../store.js";
import { RedisBackend } from "./backend.js";

/** What `redisBackend` takes. */
export interface RedisBackendOptions {
  /** `redis://[user:password@]host[:port][/db]`, or `rediss://` for TLS. `${VAR}` expands. */
  url: string;
  /** Nodes with the same name share their tasks. Default: the agent's name. With neither, there can be only one node. */
  name?: string | undefined;
  /** How many milliseconds a task is kept after it has ended. Default: one day. */
  maxAge?: number | undefined;
  /** How many milliseconds a conversation is kept after its last turn. Default: 30 days. */
  conversationMaxAge?: number | undefined;
  /**
   * The bytes of ended tasks and conversations, past which the caller who has the most loses its oldest.
   * Paused tasks may hold as much again, and then new tasks are refused. Default: 8 GiB.
   */
  maxBytes?: number | undefined;
}

const OPTIONS: OptionTable<RedisBackendOptions> = {
  url: "any",
  name: "string",
  maxAge: "positive",
  conversationMaxAge: "positive",
  maxBytes: "positive",
};

// Redis takes an expiry only as a whole number, and Lua prints a longer one with an exponent.
const wholeMs = (ms: number) => Math.ceil(Math.min(ms, 36_500 * DAY));

function readUrl(written: unknown, secrets: Secrets): URL {
  const text = typeof written === "string" ? expand(written, "the Redis URL", secrets) : "";
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.hostname || !/^rediss?:$/.test(url.protocol)) {
    throw new ConfigError("usage", 'redisBackend needs a "url" such as redis://localhost:6379.');
  }
  secrets.addUrl(url);
  return url;
}

/**
 * A store for `a2a.store` that many processes share through Redis or Valkey: any node accepts a task, any node runs
 * it, and any node answers for it. It needs the packages `bullmq` and `ioredis`.
 */
export function redisBackend(options: RedisBackendOptions): SharedStore {
  checkOptions(options, OPTIONS, "redisBackend");
  const { name, maxAge = DAY, conversationMaxAge = 30 * DAY, maxBytes = MAX_DURABLE_BYTES } = options;
  const retention = {
    task: wholeMs(maxAge),
    conversation: wholeMs(conversationMaxAge),
    bytes: Math.min(maxBytes, Number.MAX_SAFE_INTEGER),
  };
  const secrets = new Secrets();
  const url = readUrl(options.url, secrets);
  return {
    connect(config) {
      config.secrets.include(secrets);
      const prefix = `toolnexus:${encodeURIComponent(name ?? config.name)}`;
      const fingerprint = name === undefined ? config.fingerprint?.() : undefined;
      return new RedisBackend({ url, secrets, prefix, fingerprint }, retention, config);
    },
  };
}
