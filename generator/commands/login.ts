import { displayUrl, oneLine } from "../../runtime/core/text.js";
import { userUrl } from "../../runtime/http/client.js";
import { parseSource } from "../../runtime/protocols/discovery/source.js";
import { login } from "../../runtime/protocols/login/login.js";
import { openBrowser } from "../terminal/browser.js";
import { runSecrets, say, usageError } from "../terminal/output.js";
import { defineCommand } from "./command.js";
import { readPort } from "./options.js";

/** The one URL that `login` and `logout` take. */
export function peerUrl(positionals: string[], name: string): URL {
  const { url } = positionals.length === 1 ? parseSource(positionals[0] as string) : {};
  if (url === undefined) throw usageError(`${name} takes one URL: the peer's, as you generate from it.`);
  return userUrl(url, "the URL", runSecrets);
}

export const command = defineCommand({
  usage: ["login <url>"],
  description: "Sign in to a peer with OAuth. The command, generated clients and toolkits then use the sign-in.",
  options: {
    "client-id": { type: "string", value: "ID", help: "A registered OAuth client. Default: register one" },
    "client-secret": { type: "string", value: "'${VAR}'", help: "That client's secret" },
    "client-credentials": { type: "boolean", help: "Sign in as the client itself, with no user: for servers and CI" },
    device: { type: "boolean", help: "Sign in on another device, with a code" },
    scope: { type: "string", multiple: true, value: "SCOPE", help: "Default: the scopes that the peer asks for" },
    port: { type: "string", value: "N", help: "The port of http://127.0.0.1:N/callback. Default: any" },
    "allow-origin": { type: "string", multiple: true, value: "ORIGIN", help: "Another origin that may get the secret" },
    "no-browser": { type: "boolean", help: "Only print the address to open" },
  },
  async run({ values, positionals }) {
    const url = peerUrl(positionals, "login");
    const port = readPort(values.port);
    if (values.device && values["client-credentials"])
      throw usageError("Give --device or --client-credentials, not both.");
    await login(url, {
      flow: (["device", "client-credentials"] as const).find((flag) => values[flag]),
      clientId: values["client-id"],
      clientSecret: values["client-secret"],
      scope: values.scope?.join(" "),
      port,
      allowOrigins: values["allow-origin"],
      visit(address, code) {
        say(
          `Open this address to sign in${code ? `, and confirm the code ${oneLine(code, 40)}` : ""}:\n\n  ${address.href}\n`,
        );
        if (!values["no-browser"] && (process.env.BROWSER || process.stdout.isTTY)) openBrowser(address.href);
      },
    });
    say(`Signed in to ${runSecrets.redact(displayUrl(url))}.`);
    return 0;
  },
});
