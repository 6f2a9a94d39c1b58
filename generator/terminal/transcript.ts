import type { PeerEvent } from "../../runtime/client/types.js";
import { tryJson } from "../../runtime/core/json.js";
import type { Reply } from "../../runtime/core/reply.js";
import { printable } from "../../runtime/core/text.js";
import { safeJson } from "../../templates/text.js";
import type { Spinner } from "./spinner.js";

const HALF_CHARACTER = /[\ud800-\udbff]$/;

/** Shows a call as it goes: its text on stdout, and the rest in the spinner. */
export class Transcript {
  readonly #spinner: Spinner;
  readonly #label: string;
  readonly #showsText: boolean;
  /** The text that each artifact has shown. */
  readonly #shown = new Map<string | undefined, string>();
  #artifact: string | undefined;
  #isMidLine = false;
  /** A peer may cut its text between the two halves of a character. */
  #half = "";
  #batch = "";

  constructor(spinner: Spinner, showsText: boolean) {
    this.#spinner = spinner;
    this.#label = spinner.text;
    this.#showsText = showsText;
  }

  take(event: PeerEvent): void {
    if (event.type === "status") this.#spinner.text = `${this.#label}: ${event.text || event.state}`;
    if (event.type === "progress") {
      const { progress, total, message } = event;
      const share = progress === undefined ? "" : total ? `${Math.round((progress / total) * 100)}%` : progress;
      this.#spinner.text = `${this.#label}: ${share} ${message ?? ""}`;
    }
    if (event.type !== "text" || !this.#showsText) return;
    const { artifactId, replace, text } = event;
    const shown = this.#shown.get(artifactId) ?? "";
    // What was written cannot be taken back, so a replacement that is no continuation starts a line.
    const goesOn = !replace || text.startsWith(shown);
    if (artifactId !== this.#artifact || !goesOn) this.endLine();
    this.#artifact = artifactId;
    this.#shown.set(artifactId, replace ? text : shown + text);
    this.#write(replace && goesOn ? text.slice(shown.length) : text);
  }

  /** Ends the line that the text stopped in, and writes all that is waiting. */
  endLine(): void {
    if (this.#isMidLine) this.#write("\n");
    this.#flush();
  }

  /** Shows what the reply has that was not streamed. Data is left out where the text already says it. */
  finish({ text, data, files }: Reply): void {
    const streamed = this.#shown.size > 0;
    const isJsonText = data !== undefined && JSON.stringify(tryJson(text)) === JSON.stringify(data);
    if (!streamed && !isJsonText) this.#write(text);
    this.endLine();
    const isSaid =
      data === undefined || data === text || files.some((file) => file === data) || (streamed && isJsonText);
    if (!isSaid) this.#write(safeJson(data, 2));
    this.endLine();
  }

  #write(piece: string): void {
    const whole = this.#half + piece;
    this.#half = HALF_CHARACTER.test(whole.slice(-1)) ? whole.slice(-1) : "";
    const text = printable(this.#half ? whole.slice(0, -1) : whole);
    if (text === "") return;
    // The many small chunks of one network read become one write.
    if (this.#batch === "") setImmediate(() => this.#flush(true));
    this.#batch += text;
    this.#isMidLine = !text.endsWith("\n");
  }

  #flush(goesOn = false): void {
    if (this.#batch === "") return;
    const sharesScreen = process.stdout.isTTY;
    if (sharesScreen) this.#spinner.stop();
    process.stdout.write(this.#batch);
    this.#batch = "";
    if (sharesScreen && goesOn && !this.#isMidLine) this.#spinner.start();
  }
}
