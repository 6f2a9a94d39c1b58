import { once } from "node:events";
import { oneLine } from "../../runtime/core/text.js";
import { Responder } from "../../runtime/testing/responder.js";
import { listen } from "../../runtime/testing/serve.js";
import { openSource } from "../peers.js";
import { openProject } from "../project.js";
import { note, say, usageError, warn } from "../terminal/output.js";
import { defineCommand } from "./command.js";
import { PROJECT_OPTIONS, readOptions, readPort, SOURCE_OPTIONS } from "./options.js";

export const command = defineCommand({
  usage: ["mock <source> [--port N]", "mock [--port N] -- <command> [args...]"],
  description:
    "Serves a fake of a peer on loopback, and prints its URL. It checks inputs, and answers with samples that fit " +
    "the output schemas. With a snapshot's name or file as the source, no live peer is needed.",
  takesCommand: true,
  options: {
    port: { type: "string", short: "p", value: "N", help: "The port to listen on. Default: a free one" },
    cors: { type: "string", multiple: true, value: "ORIGIN", help: "An origin whose pages may call the mock" },
    ...PROJECT_OPTIONS,
    ...SOURCE_OPTIONS,
  },
  async run({ values, positionals, rest }) {
    const sources = rest.length > 0 ? [...positionals, rest] : positionals;
    const [source] = sources;
    if (source === undefined || sources.length > 1) throw usageError("mock takes one source.");
    const port = readPort(values.port);

    const { contract, connection, warnings } = await openSource(await openProject(values), source, readOptions(values));
    await connection?.close();
    for (const warning of warnings) warn(warning);
    // Inputs may hold secrets, so only the method is shown.
    const responder = new Responder(contract, {}, ({ method }) => note(`${oneLine(method)}()`));
    const server = await listen(responder, { port, cors: values.cors });
    const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    say(server.url);
    note(`Mocking ${contract.name}. Pass the address above as a client's "url". Stop with Ctrl+C.`);
    await stopped;
    await server.close();
    return 0;
  },
});
