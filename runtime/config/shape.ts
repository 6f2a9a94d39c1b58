// What toolnexus.json may hold. The JSON Schema that the package ships is made from these definitions.

import * as z from "zod/mini";
import { TOOL_MODES } from "../core/tool.js";
import { about, count, text, texts } from "./fields.js";
import { a2aBlock, serveBlock } from "./serving.js";

const ms = () => z.number().check(z.positive());
const named = <T extends z.ZodMiniType>(value: T) => z.record(text(), value);
const scalar = () => z.union([z.string(), z.number(), z.boolean()]);
const jsonSchema = () => z.union([z.boolean(), z.record(z.string(), z.unknown())]);

/** Keys that mean something to an editor and nothing here. */
const ignored = (keys: string): object =>
  Object.fromEntries(keys.split(" ").map((key) => [key, z.optional(z.unknown())]));

const switches = (things: string) => ({
  enabled: about("false leaves it out.", z.boolean()),
  disabled: about("true leaves it out.", z.boolean()),
  required: about("Fail, rather than go on without it.", z.boolean()),
  only: about(`Uses only these ${things}. * stands for any text.`, texts()),
  except: about(`Leaves these ${things} out. * stands for any text.`, texts()),
});

const peer = (things: string) => ({
  ...switches(things),
  description: about("A note for people.", z.string()),
  headers: about("Sent with every request. ${VAR} expands.", named(scalar())),
  allowOrigins: about("Other origins that may be sent the headers and credentials.", texts()),
  credentials: about(
    "Credentials by the name of the peer's security scheme. ${VAR} expands.",
    named(
      z.union([
        text(),
        z.strictObject({ username: text(), password: z.string() }),
        z.strictObject({
          clientId: text(),
          clientSecret: text(),
          tokenUrl: z.optional(text()),
          scopes: z.optional(texts()),
        }),
      ]),
    ),
  ),
  timeout: about("Milliseconds that one call may take. Default: 300000.", ms()),
  idleTimeout: about("Milliseconds that a call may go without progress.", ms()),
  connectTimeout: about("Milliseconds that connecting may take. Default: 10000, or 30000 for a command.", ms()),
});

const server = () =>
  z.strictObject({
    type: about("The transport. It follows from command or url, so it may be left out.", z.string()),
    command: about("The program of a stdio server, or the program and its arguments.", z.union([text(), texts()])),
    args: about("The program's arguments.", z.array(scalar())),
    env: about("The program's variables, besides a minimal set. ${VAR} expands.", named(z.nullable(scalar()))),
    envFile: about("A .env file with more variables for the program.", text()),
    cwd: about("Where the program runs. Default: the folder of this file.", text()),
    url: about("The endpoint of a remote server.", text()),
    ...peer("tools"),
    shared: about("All callers use one session, or one process. Default: each has its own.", z.boolean()),
    maxSessions: about("The most callers with a session at once. Default: 1000, or 64 for a command.", count()),
    sessionTimeout: about("Milliseconds that a caller's session stays open with no call. Default: 900000.", ms()),
    roots: about("The folders that the server may work in.", texts()),
    relay: about("The server's requests that go on to the gateway's client.", z.array(z.enum(["roots", "sampling"]))),
    environment: about("opencode's name for env.", named(z.nullable(scalar()))),
    httpUrl: about("Gemini CLI's name for url.", text()),
    serverUrl: about("Windsurf's name for url.", text()),
    tools: about("Copilot's name for only.", texts()),
    includeTools: about("Gemini CLI's name for only.", texts()),
    excludeTools: about("Gemini CLI's name for except.", texts()),
    disabledTools: about("Roo Code's and Kiro's name for except.", texts()),
    ...ignored("name note version icon gallery dev source trust transport transportType oauth auth headersHelper"),
    ...ignored("alwaysAllow autoApprove alwaysLoad watchPaths sandbox sandboxEnabled isActive"),
  });

/** The `agents` block. */
export const agentsBlock = () =>
  named(
    z.union([
      text(),
      z.strictObject({
        card: about("The URL of the agent's card, the base URL above it, or a saved card.", text()),
        url: about("With card, another deployment of the agent. Alone, it stands for card.", text()),
        pollEvery: about("The exact milliseconds between polls of a task.", ms()),
        dialect: about("The one A2A dialect to speak.", z.enum(["1.0", "0.3", "hybrid"])),
        cardKeys: about(
          "The public keys that must have signed the card: a JWK, a key set, PEM, or the URL of a key set.",
          z.union([text(), z.looseObject({}), z.array(z.union([text(), z.looseObject({})]))]),
        ),
        ...peer("skills"),
      }),
    ]),
  );

const api = () =>
  z.union([
    text(),
    z.strictObject({
      spec: about("The URL or file of an OpenAPI document.", text()),
      url: about("With spec, the API's base URL in place of the document's. Alone, it stands for spec.", text()),
      ...peer("operations"),
      retries: about("How often a request that is safe to repeat is repeated. Default: 2.", z.int().check(z.gte(0))),
    }),
  ]);

const skillsDir = () => z.union([text(), z.strictObject({ path: text(), ...switches("skills") })]);

const builtins = () =>
  z.union([
    z.boolean(),
    texts(),
    z.strictObject({
      tools: z.union([z.boolean(), texts()]),
      root: about("The folder that file tools stay inside, and where bash starts.", text()),
      allowPrivate: about("Private hosts or ranges that webfetch may reach.", z.union([z.boolean(), texts()])),
      env: about("Variables for bash, besides a minimal set. ${VAR} expands.", named(z.string())),
    }),
  ]);

const toolMode = (usual: string) => ({
  toolMode: about(`How a model is offered the tools. Default: "${usual}".`, z.enum(TOOL_MODES)),
  directTools: about("The tools that are declared in any mode.", texts()),
});

const client = () =>
  z.strictObject({
    baseUrl: about("The model provider's address.", text()),
    style: about("The provider's wire format.", z.enum(["openai", "openai-responses", "anthropic"])),
    model: text(),
    apiKey: about('The provider\'s key, such as "${OPENAI_API_KEY}".', text()),
    headers: about("Sent with every request. ${VAR} expands.", named(z.string())),
    systemPrompt: z.optional(z.string()),
    ...toolMode("auto"),
    maxTurns: about("The most model calls in one run.", count()),
    maxTotalTokens: about("The most tokens that one run may use.", count()),
    maxOutputTokens: about("The most tokens in one reply.", count()),
    maxTokens: about("Another name for maxOutputTokens.", count()),
    timeout: about("Milliseconds that one run may take.", ms()),
    idleTimeout: about("Milliseconds that the provider may stay silent.", ms()),
    retries: about("How often a failed request is sent again.", z.int().check(z.nonnegative())),
    stream: about("Whether replies are asked for as streams.", z.boolean()),
    params: about("More parameters for each request.", z.record(z.string(), z.unknown())),
    store: about('Where conversations are kept: "memory" or "file:<dir>".', text()),
  });

const generate = () =>
  z.strictObject({
    out: about('The folder for generated clients. Default: "generated".', text()),
    int64: about('With "bigint", every int64 of a reply is typed and read as a bigint.', z.enum(["number", "bigint"])),
    peers: about(
      "What to change in a peer's generated client, by the peer's name.",
      named(
        z.strictObject({
          only: about("Generates only these operations. * stands for any text.", texts()),
          operations: about(
            "What to use in place of the peer's own word, by an operation's wire name.",
            named(
              z.strictObject({
                method: z.optional(text()),
                description: z.optional(z.string()),
                input: z.optional(jsonSchema()),
                output: z.optional(jsonSchema()),
                item: about("The schema of each item of an HTTP operation's stream.", jsonSchema()),
                pages: about(
                  "How pages() finds the next page: where data has its cursor or URL, the input that takes the cursor, and where data says that there are more.",
                  z.strictObject({ next: text(), cursor: z.optional(text()), more: z.optional(text()) }),
                ),
              }),
            ),
          ),
        }),
      ),
    ),
  });

/** The whole file. */
export const configShape = () => {
  const servers = named(server());
  return z.strictObject({
    $schema: z.optional(z.string()),
    mcpServers: about("MCP servers by name.", servers),
    servers: about("VS Code's name for mcpServers.", servers),
    mcp: about("opencode's name for mcpServers.", servers),
    inputs: about(
      "VS Code's inputs. ${input:api-key} is read from the variable INPUT_API_KEY, else from its default.",
      z.array(z.looseObject({ id: text(), default: z.optional(z.string()) })),
    ),
    agents: about("A2A agents by name.", agentsBlock()),
    apis: about("OpenAPI documents by name.", named(api())),
    skillsDir: about("Folders that hold skills.", z.union([skillsDir(), z.array(skillsDir())])),
    builtins: about("The built-in tools to switch on: a list, or true for all.", builtins()),
    approve: about("The tools whose calls need the operator's approval. * stands for any text.", texts()),
    client: about("The model that does served skills.", client()),
    a2a: about("Serves the toolkit as an A2A agent.", a2aBlock()),
    mcpServer: about(
      "Serves the toolkit as an MCP server.",
      z.strictObject({
        name: z.optional(text()),
        version: z.optional(text()),
        instructions: about("What a client is told about the server.", z.string()),
        tools: about("The tools to serve. Default: all but the built-in ones.", texts()),
        ...toolMode("direct"),
      }),
    ),
    serve: about("The server's address, and who may call it.", serveBlock()),
    generate: about("What the command generates.", generate()),
    ...ignored("globalShortcut preferences sandbox"),
  });
};

/** What `toolnexus.json` holds. */
export type ConfigFile = z.infer<ReturnType<typeof configShape>>;
