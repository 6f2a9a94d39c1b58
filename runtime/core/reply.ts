/** A file, sent or received. It has either `bytes` or a `url`, which this package never fetches. */
export interface FileData {
  name?: string | undefined;
  mediaType?: string | undefined;
  bytes?: Uint8Array | undefined;
  url?: string | undefined;
}

/** What every call resolves to. */
export interface Reply<Data = unknown> {
  /** The structured result, checked against the operation's output schema where it has one. */
  data: Data;
  /** The result's text, or an empty string. */
  text: string;
  files: FileData[];
  /** The A2A task that produced the reply. */
  taskId?: string | undefined;
  /** The A2A conversation. Pass it to a later call to go on in it. */
  contextId?: string | undefined;
  /** The whole reply: an A2A task or message, an MCP tool result, or an HTTP body. */
  raw: unknown;
  /** Facts about the call, such as `state`, `polls` and `ms` for A2A. */
  metadata: Record<string, unknown>;
}
