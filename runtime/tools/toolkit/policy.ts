import { ToolkitSecrets } from "../../core/credentials.js";
import { Log, type LogSink } from "../../core/log.js";
import { LruMap } from "../../core/lru-map.js";
import { Meter } from "../../core/meter.js";
import type { WaitFor } from "../../core/pause.js";
import { Scope } from "../../core/scope.js";
import type { Secrets } from "../../core/secrets.js";
import type { Caller, ToolSource } from "../../core/tool.js";
import type { AllowTest } from "../checks.js";
import { type Allow, allowTest } from "./allow.js";
import type { ApprovalTest } from "./approve.js";
import type { ToolHooks } from "./hooks.js";
import type { ToolSet } from "./tool-set.js";

const REMEMBERED_APPROVALS = 100_000;

/** A call that is about to run, as `approve` sees it. Its arguments fit the tool's schema. */
export interface ToolCall {
  name: string;
  /** Its name at the peer that it comes from, or the name of the skill that it runs. */
  operation?: string | undefined;
  /** As the tool will get them, after its schema's defaults and transforms. */
  args: Record<string, unknown>;
  source: ToolSource;
  /** MCP's hints, such as `destructiveHint`. They are the peer's own word. */
  annotations: Record<string, unknown> | undefined;
  caller: Caller | undefined;
}

/** What the tools of one toolkit have in common. */
export interface Policy {
  /** The toolkit itself, which a sub-agent is given as `options.toolkit` to find the tools that it uses. */
  toolkit?: ToolSet;
  approvalTests: readonly ApprovalTest[];
  allow: AllowTest | undefined;
  hooks: ToolHooks | undefined;
  waitFor: WaitFor | undefined;
  log: Log;
  meter: Meter;
  /** Those of all its peers. */
  secrets: Secrets;
  /** Stops when the toolkit closes. */
  life: Scope;
  /** The approvals that have been answered. */
  answered: LruMap<string, true>;
}

/** The policy of a new toolkit. With no options, it asks for no approval. */
export function createPolicy(
  options: Partial<Pick<Policy, "approvalTests" | "hooks" | "waitFor">> & {
    allow?: Allow | undefined;
    meter?: Meter | undefined;
    sink?: LogSink | undefined;
  } = {},
): Policy {
  const { approvalTests = [], allow, hooks, waitFor, meter = new Meter(), sink } = options;
  const secrets = new ToolkitSecrets();
  const log = new Log(sink, secrets);
  return {
    approvalTests,
    allow: allow && allowTest(allow, log),
    hooks,
    waitFor,
    log,
    meter,
    secrets,
    life: new Scope(),
    answered: new LruMap({ maxCount: REMEMBERED_APPROVALS }),
  };
}
