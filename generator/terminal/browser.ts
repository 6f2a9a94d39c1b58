import { spawn } from "node:child_process";

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

/** Opens a web address in `$BROWSER` or the system's browser, with no shell. It may fail unseen, so print the address too. */
export function openBrowser(address: string): void {
  const { BROWSER } = process.env;
  const [program = "xdg-open", ...args] = BROWSER ? [BROWSER] : (OPENERS[process.platform] ?? []);
  spawn(program, [...args, address], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
