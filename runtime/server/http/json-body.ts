import { mapScalars } from "../../core/json.js";
import { SMALL_BYTES, weigh } from "../../core/memory.js";

// Anything but the printable ASCII that JSON writes as it is.
const NOT_VERBATIM = /[^ !#-[\]-~]/;

/**
 * The JSON that `stringify` makes of `value`. A long string that needs no escapes, as a file's base64 is, is copied
 * straight into the bytes: in a third of the time, and with no copy on the heap.
 */
export function jsonBody(value: unknown, stringify: (value: unknown) => string): string | Buffer {
  if (weigh(value) < SMALL_BYTES) return stringify(value);
  const placeholder = crypto.randomUUID();
  const verbatim: string[] = [];
  const text = stringify(
    mapScalars(value, (item) => {
      if (typeof item !== "string" || item.length < SMALL_BYTES || NOT_VERBATIM.test(item)) return item;
      verbatim.push(item);
      return placeholder;
    }),
  );
  if (verbatim.length === 0) return text;
  const size = verbatim.reduce((sum, { length }) => sum + length - placeholder.length, Buffer.byteLength(text));
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const [index, piece] of text.split(placeholder).entries()) {
    at += bytes.write(piece, at);
    at += bytes.write(verbatim[index] ?? "", at, "latin1");
  }
  return bytes;
}
