/** A piece of an A2A message or artifact: one of `text`, `data`, `raw` and `url`. */
export interface Part {
  text?: string | undefined;
  data?: unknown;
  /** A file's bytes, in base64. */
  raw?: string | undefined;
  url?: string | undefined;
  filename?: string | undefined;
  mediaType?: string | undefined;
  metadata?: Record<string, unknown> | undefined;
}
