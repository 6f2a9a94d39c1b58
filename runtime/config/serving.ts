// The parts of the server's options that are plain data, and so may stand in `toolnexus.json` too.
import * as z from "zod/mini";
import { about, count, text, texts } from "./fields.js";

const positive = () => z.number().check(z.positive(), z.lte(2 ** 31 - 1));

const signingKey = (key: z.ZodMiniType<string | object>) =>
  z.strictObject({
    key: key.check(z.describe('A private key as PEM or as a JWK, such as "${CARD_KEY}".')),
    kid: about("The key's id. Default: its thumbprint.", text()),
    alg: about("The JWS algorithm. Default: the usual one for the key.", text()),
  });

const signCard = (key: z.ZodMiniType<string | object>) =>
  about(
    "Signs the agent's cards with this key, or with each of these.",
    z.union([signingKey(key), z.array(signingKey(key)).check(z.minLength(1))]),
  );

const extendedCard = () => ({
  publicSkills: about("The skills that the public card lists. Default: all.", texts()),
  description: about("In place of the public card's.", z.string()),
  documentationUrl: about("In place of the public card's.", text()),
});

/** The keys of `agentShape` that take more in code than a file can hold. */
export function agentCodeShape() {
  const edit = z.custom((value) => typeof value === "function", "must be a function");
  return {
    extendedCard: z.optional(
      z.union([z.boolean(), z.strictObject({ ...extendedCard(), edit: z.optional(edit) }), edit]),
    ),
    signCard: signCard(z.union([text(), z.custom<object>((value) => typeof value === "object" && value !== null)])),
  };
}

const showTools = () =>
  about(
    "What callers see of tool calls. true shows names and progress.",
    z.union([
      z.boolean(),
      z.strictObject({
        only: about("The tools to show. Default: all.", texts()),
        args: about("Shows their arguments too.", z.boolean()),
        results: about("Shows their results too.", z.boolean()),
      }),
    ]),
  );

/** The keys of the `a2a` profile that describe the agent and its wire. */
export const agentShape = () => ({
  name: about("The agent's name on its card.", text()),
  description: about("What the agent does.", z.string()),
  version: about("The agent's own version.", text()),
  provider: about("Who runs the agent.", z.strictObject({ organization: text(), url: z.optional(text()) })),
  url: about("The address that the card gives callers, used exactly.", text()),
  documentationUrl: about("Where people read about the agent.", text()),
  iconUrl: about("The agent's icon.", text()),
  inputModes: about("The media types that the agent takes. Others are refused.", texts()),
  outputModes: about("The media types that the agent gives.", texts()),
  extensions: about(
    "More extensions to declare on the card.",
    z.array(
      z.strictObject({
        uri: text(),
        description: z.optional(z.string()),
        required: z.optional(z.boolean()),
        params: z.optional(z.record(z.string(), z.unknown())),
      }),
    ),
  ),
  protocol: about('"1.0" narrows the server and its card to A2A 1.0.', z.enum(["all", "1.0"])),
  showTools: showTools(),
  heartbeat: about("Milliseconds between the heartbeats of a stream.", positive()),
  push: about(
    "Lets callers register webhooks, which are told when their tasks end or wait.",
    z.union([
      z.boolean(),
      z.strictObject({
        allowPrivate: about("Private hosts or ranges that a webhook may have.", z.union([z.boolean(), texts()])),
        attempts: about("How often a notification is tried. Default: 20.", count()),
        retryDelay: about("Milliseconds before the second try. Default: 1000.", positive()),
        timeout: about("Milliseconds that a webhook may take to answer. Default: 10000.", positive()),
      }),
    ]),
  ),
  extendedCard: about(
    "Serves a longer card to callers who are signed in.",
    z.union([z.boolean(), z.strictObject(extendedCard())]),
  ),
  signCard: signCard(text()),
});

/** The options of `serve()` that are plain data. */
export const serverShape = () => ({
  url: about("The server's public address, where callers reach it by another than it listens on.", text()),
  allowedHosts: about('More names that the Host header may hold, such as "*.example.com".', texts()),
  trustProxy: about("Takes the public address from X-Forwarded-Proto, -Host and -Prefix.", z.boolean()),
  cors: about("The origins whose pages may call the server.", texts()),
  chat: about(
    "Serves the agent to useChat at /chat, and to AG-UI clients at /ag-ui.",
    z.union([
      z.boolean(),
      z.strictObject({
        showTools: showTools(),
        delegateApprovals: about(
          "Lets the chat's user approve calls of all tools, or of these.",
          z.union([z.boolean(), texts()]),
        ),
      }),
    ]),
  ),
  health: about("Adds GET /healthz and GET /readyz.", z.boolean()),
  maxBodyBytes: about("The largest request body.", positive()),
  requestTimeout: about("Milliseconds that a caller may take to send a request, or stall on a reply.", positive()),
  drainTimeout: about("Milliseconds that running work gets when the server stops.", z.number().check(z.nonnegative())),
  security: about(
    "The credentials that the card and a 401 ask for.",
    z.discriminatedUnion("type", [
      z.strictObject({ type: z.enum(["bearer", "basic"]) }),
      z.strictObject({ type: z.literal("apiKey"), name: text() }),
      z.strictObject({ type: z.literal("oauth2"), issuer: text(), scopes: z.optional(texts()) }),
    ]),
  ),
});

/** The options of `jwtAuth` that are plain data. */
export const jwtShape = () => ({
  issuer: text(),
  audience: z.union([text(), texts().check(z.minLength(1))]),
  jwksUrl: about("The issuer's keys. Default: what its metadata names.", text()),
  secret: about("A shared secret, for tokens signed with HMAC.", text()),
  scopes: about("Scopes that a token must have, all of them.", texts()),
});

/** The `a2a` block of a config file. */
export const a2aBlock = () =>
  z.strictObject({
    ...agentShape(),
    skills: about("The skills to serve. Default: all.", texts()),
    tools: about("The tools that the loop may use. Default: all but the built-in ones.", texts()),
    store: about('"memory", "file:<dir>" or a redis:// URL.', text()),
    concurrency: about("How many tasks this process runs at once.", count()),
    maxQueued: about("How many more tasks may wait for their turn.", z.int().check(z.nonnegative())),
    maxQueuedBytes: about("How many bytes queued and running tasks may hold.", count()),
    perCaller: about(
      "The most that one caller may have.",
      z.strictObject({
        concurrency: about("Tasks that run at once, and calls to /mcp.", count()),
        maxQueued: about("Tasks that wait for their turn.", z.int().check(z.nonnegative())),
        maxBytes: about("The bytes of tasks that have not ended.", count()),
        rate: about("New tasks in a second, and calls to /mcp.", positive()),
      }),
    ),
    maxPaused: about("How many tasks may wait for an answer.", count()),
    pauseTimeout: about("How many milliseconds a task waits for an answer.", count()),
    role: about('With Redis, what this node does with tasks: "accept", "work" or "both".', text()),
    claimsKey: about("Encrypts callers' secret claims and webhooks in the store. The same on every node.", text()),
    delegateApprovals: about("Lets callers approve their own tasks' tool calls.", z.boolean()),
  });

const authBlock = () =>
  z.strictObject({
    bearer: about('Tokens by id, such as { "ci": "${CI_TOKEN}" }.', z.record(text(), text())),
    jwt: about("Accepts the JSON Web Tokens of one issuer.", z.strictObject(jwtShape())),
  });

/** The `serve` block of a config file. */
export const serveBlock = () =>
  z.strictObject({
    addr: about("Where `toolnexus-gen serve` listens, as HOST:PORT.", text()),
    auth: about("Who may call. false lets anyone.", z.union([z.literal(false), authBlock()])),
    operator: about(
      "Serves the operator's API and console under /operator/.",
      z.strictObject({ auth: about("Who may operate the server.", authBlock()) }),
    ),
    metrics: about(
      "Serves Prometheus metrics at /metrics.",
      z.union([
        z.boolean(),
        z.strictObject({
          auth: about("Who may scrape them. false lets anyone.", z.union([z.literal(false), authBlock()])),
        }),
      ]),
    ),
    ...serverShape(),
  });

/** The `serve` block of a config file, as it is read. */
export type ServeConfig = z.infer<ReturnType<typeof serveBlock>>;
