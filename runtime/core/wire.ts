/** One piece of the traffic with a peer, with its secrets hidden. */
export interface WireEvent {
  direction: "send" | "receive";
  /** The URL of the request, or the name of a stdio server. */
  target: string;
  /** Of an HTTP request. */
  method?: string | undefined;
  /** Of an HTTP response. Its body follows in events of its own. */
  status?: number | undefined;
  headers?: Record<string, string> | undefined;
  /** A body, the lines of a stream that came together, or a line of stdio. Cut after 60,000 characters. */
  body?: string | undefined;
}

/** Is shown the traffic with a peer. What it throws is ignored. */
export type OnWire = (event: WireEvent) => void;

/** The listeners of every connection that has none of its own. Only the command sets them, for `--verbose`. */
export const verbose: {
  onWire?: OnWire;
  onLog?: (entry: { level: string; logger?: string | undefined; message: string }) => void;
} = {};

/** Who is shown a connection's traffic, if anyone. */
export function wireListener(own: OnWire | undefined): OnWire | undefined {
  return own ?? verbose.onWire;
}
