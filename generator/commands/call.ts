import type { Contract } from "../../runtime/client/contract.js";
import type { CallRequest } from "../../runtime/client/peer-client.js";
import { PeerClient } from "../../runtime/client/peer-client.js";
import type { ClientOptions } from "../../runtime/client/types.js";
import { ToolnexusError } from "../../runtime/core/errors.js";
import { defined } from "../../runtime/core/json.js";
import type { FileData, Reply } from "../../runtime/core/reply.js";
import { oneLine } from "../../runtime/core/text.js";
import { connectionFor } from "../../runtime/protocols/discovery/discover.js";
import { PROTOCOLS } from "../../runtime/protocols/registry.js";
import { CallPrinter } from "../terminal/call-printer.js";
import { fileLine, readFileToSend, SaveFolder } from "../terminal/files.js";
import { checkInput, findOperation, readJsonInput, readStdin, textInput } from "../terminal/input.js";
import { failureJson, failureText, plainJson } from "../terminal/outcome.js";
import { note, runSecrets, sayJson, usageError } from "../terminal/output.js";
import { pairsInput } from "../terminal/pairs.js";
import type { Questions } from "../terminal/questions.js";
import { Spinner } from "../terminal/spinner.js";
import { type CommandLine, defineCommand, type Values } from "./command.js";
import { readOptions, refuseEmpty } from "./options.js";
import { openNamedPeer, PEER_OPTIONS, splitSource } from "./peer.js";

const OPTIONS = {
  input: { type: "string", short: "i", value: "JSON", help: "The input: JSON, @file, or - for stdin" },
  json: { type: "boolean", help: "Print the whole reply, or the failure, as JSON" },
  save: { type: "string", value: "DIR", help: "Save the reply's files in this folder" },
  file: { type: "string", multiple: true, value: "PATH", help: "Send a file to an A2A agent" },
  context: { type: "string", value: "ID", help: "Go on in an A2A conversation" },
  task: { type: "string", value: "ID", help: "Follow an A2A task, or with text answer its question" },
  url: { type: "string", value: "URL", help: "Call another deployment of the peer" },
  ...PEER_OPTIONS,
} as const;

type Flags = Values<typeof OPTIONS>;

/** The exit status of a process that a signal ended. */
const SIGNALS = { SIGINT: 130, SIGTERM: 143 } as const;

/** What the command line asks of the peer. `json` is the value of `--input`. */
async function requestFor(
  contract: Contract,
  name: string,
  words: string[],
  text: string | undefined,
  json: unknown,
  flags: Flags,
): Promise<CallRequest> {
  const operation = findOperation(contract, name);
  if (!PROTOCOLS[contract.protocol].sendsMessages && (flags.file ?? flags.context ?? flags.task) !== undefined) {
    throw usageError(`--file, --context and --task are for A2A agents, and ${contract.name} is not one.`);
  }
  const options = { contextId: flags.context, files: flags.file?.map(readFileToSend) };
  if (flags.task !== undefined) {
    const state = { taskId: flags.task, contextId: flags.context };
    return { operation, input: undefined, options, resume: { state, answer: text ?? json } };
  }
  const takesText = PROTOCOLS[contract.protocol].sendsMessages && operation?.input === undefined;
  if (takesText && text === undefined && json === undefined && !flags.file) {
    throw usageError(
      `${operation?.method ?? name}() takes text. Put it after the name, or give - to read it from stdin.`,
    );
  }
  let input =
    text === undefined ? json : (pairsInput(contract, operation, words) ?? textInput(contract, operation, text));
  if (input === undefined) input = takesText ? "" : {};
  if (operation) await checkInput(contract, operation, input);
  return { operation, input, options };
}

/** Saves a reply's files, where that was asked for, and gives the path of each. */
function saveFiles({ files }: Reply, folder: SaveFolder | undefined): Map<FileData, string> {
  return new Map(files.flatMap((file) => (folder && file.bytes ? [[file, folder.save(file, file.bytes)]] : [])));
}

/** Makes the call, and shows it. A signal cancels it, and a second one ends the process. */
async function converse(
  connect: (waitFor: ClientOptions["waitFor"]) => PeerClient,
  request: CallRequest,
  flags: Flags,
  label: string,
): Promise<number> {
  const folder = flags.save === undefined ? undefined : new SaveFolder(flags.save);
  const spinner = new Spinner(label);
  const printer = new CallPrinter(spinner, !flags.json);
  let questions: Questions | undefined;
  const client = connect(async (pending, { signal }) => {
    printer.pause();
    spinner.stop();
    questions ??= new (await import("../terminal/questions.js")).Questions();
    const answer = await questions.ask(pending, signal);
    spinner.text = label;
    if (!signal.aborted) spinner.start();
    return answer;
  });
  const stop = new AbortController();
  let status = 1;
  for (const [signal, code] of Object.entries(SIGNALS)) {
    process.on(signal, () => {
      if (stop.signal.aborted) process.exit(code);
      status = code;
      stop.abort();
    });
  }
  const options = { ...request.options, signal: stop.signal };
  const result = await spinner
    .during(client.run({ ...request, options, emit: (event) => printer.take(event) }))
    .catch((error) => {
      if (error instanceof ToolnexusError) return error;
      throw error;
    });
  const failure = result instanceof ToolnexusError ? result : undefined;
  const reply = result instanceof ToolnexusError ? result.reply : result;
  // The work has been done, so a reply that does not fit its schema is still shown.
  if (reply && !flags.json && (!failure || failure.code === "invalid-output")) printer.finish(reply);
  printer.pause();
  const paths = reply ? saveFiles(reply, folder) : new Map<FileData, string>();
  if (flags.json)
    sayJson(failure ? runSecrets.redactData(plainJson(failureJson(failure), paths)) : plainJson(reply, paths));
  else for (const file of reply?.files ?? []) note(fileLine(file, paths.get(file)));
  if (failure) note(`${failure.code === "aborted" ? "" : "error: "}${failureText(failure)}`);
  else if (reply?.contextId && !flags.json && process.stderr.isTTY) note(`(context ${oneLine(reply.contextId, 200)})`);
  return failure ? status : 0;
}

async function run(line: CommandLine<typeof OPTIONS>): Promise<number> {
  const flags = line.values;
  const [source, [name, ...words]] = splitSource(line);
  if (!name) throw usageError("Name the operation to call. `toolnexus-gen list <source>` shows them.");
  if (words.length > 0 && flags.input !== undefined) throw usageError("Give text or --input, not both.");
  refuseEmpty(flags, ["url", "task", "context", "save"]);
  const json = flags.input === undefined ? undefined : await readJsonInput(flags.input);
  const typed = words.length === 0 ? undefined : words.join(" ");
  const text = typed === "-" ? await readStdin() : typed;

  const given = defined({ url: flags.url, timeout: readOptions(flags).timeout });
  const { contract, target, ...peer } = await openNamedPeer(source, flags, given);
  const { deployment: url, credentials } = contract.source ?? {};
  const options = {
    ...(defined({ url, credentials }) as ClientOptions),
    ...target.peer?.options,
    ...given,
    secrets: runSecrets,
  };
  const connection = peer.connection ?? (await connectionFor(contract, options, !target.snapshot));
  try {
    const request = await requestFor(contract, name, words, text, json, flags);
    const label = `${contract.name}.${request.operation?.method ?? name}()`;
    return await converse(
      (waitFor) => new PeerClient(contract, { ...options, waitFor }, connection),
      request,
      flags,
      label,
    );
  } finally {
    await connection.close();
  }
}

export const command = defineCommand({
  usage: [
    "call <source> <operation> [text | key=value... | --input JSON]",
    "call <operation> [text | key=value... | --input JSON] -- <command> [args...]",
  ],
  description:
    "Calls one operation, by its wire name or its method's name, and prints the reply as it comes. The text - is read\n" +
    "from stdin. A question from the peer is put to you, or in a pipe answered by the next line of stdin. Ctrl-C cancels.",
  options: OPTIONS,
  takesCommand: true,
  run: (line) =>
    run(line).catch((error) => {
      if (line.values.json && error instanceof ToolnexusError) {
        sayJson(runSecrets.redactData(plainJson(failureJson(error), new Map())));
      }
      throw error;
    }),
});
