// All that rests on parts of undici which it does not document. Each has a test that fails when undici changes it.
import type { Socket } from "node:net";
import type { Agent, Dispatcher } from "undici";

const channels = process.getBuiltinModule("node:diagnostics_channel");
// OpenTelemetry's instrumentation listens on both, and `learn` on the second.
const OBSERVED = ["undici:request:create", "undici:request:headers"].map(channels.channel);

/** undici's `Agent`, which alone loads in a tenth of the time of the whole library. */
export async function loadAgent(): Promise<typeof Agent> {
  return (await import("undici/lib/dispatcher/agent.js")).default;
}

/** Whether anything in the process listens to undici's requests, and would miss one that went another way. */
export function isUndiciObserved(): boolean {
  return OBSERVED.some((channel) => channel.hasSubscribers);
}

// Where `setGlobalDispatcher` of every undici version, and Node's own `fetch`, keep theirs.
const GLOBAL_DISPATCHER = Symbol.for("undici.globalDispatcher.1");

/** What undici's `getGlobalDispatcher` gives, without loading the library. */
export function globalDispatcher(): Dispatcher | undefined {
  return (globalThis as { [GLOBAL_DISPATCHER]?: Dispatcher })[GLOBAL_DISPATCHER];
}

/**
 * Whether a dispatcher is an `Agent` with neither `connect` options nor interceptors, such as loading undici or using
 * `fetch` installs. It may come from any copy of undici, so `instanceof` cannot tell.
 */
export function isPlainAgent(dispatcher: Dispatcher): boolean {
  if (!/^_?Agent\d*$/.test(dispatcher.constructor.name)) return false;
  // An agent with interceptors has a `dispatch` that is not its class's.
  if (dispatcher.dispatch !== Object.getPrototypeOf(dispatcher).dispatch) return false;
  const options = Object.getOwnPropertySymbols(dispatcher).find((symbol) => symbol.description === "options");
  return !(options && Reflect.get(dispatcher, options)?.connect);
}

/** A request's handler that wants to know its socket. */
interface SocketHolder {
  socket: Socket | undefined;
}

let nextHolder: SocketHolder | undefined;
channels.subscribe("undici:client:sendHeaders", (message) => {
  if (nextHolder) nextHolder.socket = (message as { socket?: Socket }).socket;
  nextHolder = undefined;
});

/** Call it in `onConnect`. undici gives a handler no socket, but announces it on a channel straight afterwards. */
export function captureSocket(holder: SocketHolder): void {
  nextHolder = holder;
}

/** Call it in `onHeaders`. A mock dispatcher announces no socket, and the next one belongs to another request. */
export function stopCapturing(holder: SocketHolder): void {
  if (nextHolder === holder) nextHolder = undefined;
}
