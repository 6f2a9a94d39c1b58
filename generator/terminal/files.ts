import { basename, extname, join } from "node:path";
import { ConfigError } from "../../runtime/core/errors.js";
import type { FileData } from "../../runtime/core/reply.js";
import { codeOf, messageOf, oneLine } from "../../runtime/core/text.js";

const fs = process.getBuiltinModule("node:fs");

const MEDIA_TYPES = new Map([
  ...Object.entries({ ".txt": "text/plain", ".md": "text/markdown", ".csv": "text/csv", ".html": "text/html" }),
  ...Object.entries({ ".json": "application/json", ".pdf": "application/pdf", ".zip": "application/zip" }),
  ...Object.entries({ ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif" }),
  ...Object.entries({ ".webp": "image/webp", ".svg": "image/svg+xml", ".mp3": "audio/mpeg", ".wav": "audio/wav" }),
  ...Object.entries({ ".mp4": "video/mp4" }),
]);
const DEVICES = /^(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³])(\.|$)/i;
// At four bytes to a character, a name stays under the 255 bytes that file systems allow.
const LONGEST_STEM = 50;

/** A name that stays inside its folder on any system, is not hidden, and cannot be taken for a flag. */
function safeName({ name = "", mediaType = "" }: FileData): { stem: string; extension: string } {
  const last = name.slice(Math.max(name.lastIndexOf("/"), name.lastIndexOf("\\")) + 1).slice(-1000);
  const plain = last.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_").replace(/^[._-]+|\.+$/g, "");
  const written = /\.[a-z\d]{1,10}$/i.exec(plain)?.[0];
  const stem = [...plain.slice(0, plain.length - (written?.length ?? 0))].slice(0, LONGEST_STEM).join("") || "file";
  const extension = written ?? [...MEDIA_TYPES].find(([, type]) => mediaType.startsWith(type))?.[0] ?? "";
  return { stem: DEVICES.test(stem) ? `_${stem}` : stem, extension };
}

/** A folder that a peer's files are saved in. Nothing in it is ever replaced. */
export class SaveFolder {
  readonly #dir: string;
  /** For each name, the first number that is not known to be taken. */
  readonly #next = new Map<string, number>();

  /** Makes the folder at once, so that a call does not run only to lose its files. */
  constructor(dir: string) {
    this.#dir = dir;
    try {
      fs.mkdirSync(dir, { recursive: true });
      fs.accessSync(dir, fs.constants.W_OK);
    } catch (cause) {
      throw new ConfigError("config", `Cannot save files in "${dir}": ${messageOf(cause)}. Choose another folder.`);
    }
  }

  /** Gives the path of the new file. */
  save(file: FileData, bytes: Uint8Array): string {
    const { stem, extension } = safeName(file);
    for (let n = this.#next.get(stem + extension) ?? 1; ; n++) {
      const path = join(this.#dir, `${stem}${n > 1 ? `-${n}` : ""}${extension}`);
      try {
        // This flag also refuses a link that stands at the path.
        fs.writeFileSync(path, bytes, { flag: "wx" });
        this.#next.set(stem + extension, n + 1);
        return path;
      } catch (error) {
        if (codeOf(error) !== "EEXIST") throw error;
      }
    }
  }
}

/** A file of the user's, ready to be sent. */
export function readFileToSend(path: string): FileData {
  try {
    const mediaType = MEDIA_TYPES.get(extname(path).toLowerCase()) ?? "application/octet-stream";
    return { name: basename(path), mediaType, bytes: fs.readFileSync(path) };
  } catch (cause) {
    throw new ConfigError("config", `Cannot read the file "${path}": ${messageOf(cause)}`);
  }
}

/** One line about a file that a peer sent. `path` is where it was saved. */
export function fileLine({ name, mediaType, bytes, url }: FileData, path: string | undefined): string {
  const facts = [mediaType && oneLine(mediaType, 80), bytes && `${bytes.length} bytes`].filter(Boolean).join(", ");
  const about = `${path ?? oneLine(name ?? "(no name)", 120)}${facts && ` (${facts})`}`;
  if (path) return `saved ${about}`;
  return bytes
    ? `file ${about}: pass --save DIR to keep it`
    : `file ${about} is at ${oneLine(url ?? "no address", 2000)}`;
}
