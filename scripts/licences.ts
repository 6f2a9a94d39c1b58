import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licences of the packages that the bundled `files` come from, as one text. */
export function licenceNotices(files: string[]): string {
  const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [...folders].map((folder) => {
    const { name, version, license, author, repository } = JSON.parse(
      readFileSync(join(folder, "package.json"), "utf8"),
    );
    const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
    const origin = [author?.name ?? author, repository?.url ?? repository].filter(Boolean).join(", ");
    const text = file
      ? readFileSync(join(folder, file), "utf8").trim()
      : `It comes with no licence file. From: ${origin}`;
    return `${name} ${version} (${license})\n\n${text}`;
  });
  return `Parts of these packages are bundled in this one.\n\n${[...new Set(notices)].sort().join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
