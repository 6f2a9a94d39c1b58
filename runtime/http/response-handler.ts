import type { Socket } from "node:net";
import type { Transform } from "node:stream";
import type { Ready } from "../core/events.js";
import { type HttpResponse, networkError, type RawRequest } from "./transport.js";
import { captureSocket, stopCapturing } from "./undici-internals.js";

// How long a body that nobody wants may take to end. One that ends in time leaves its connection reusable.
const LINGER_MS = 100;

function decompressor(encoding: string | undefined): Transform | undefined {
  if (encoding === undefined) return undefined;
  const zlib = process.getBuiltinModule("node:zlib");
  if (/^(x-gzip|gzip|deflate)$/i.test(encoding)) return zlib.createUnzip();
  return /^br$/i.test(encoding) ? zlib.createBrotliDecompress() : undefined;
}

/**
 * One request and its response, as an undici handler. Handlers skip the stream and the signal that `request()`
 * makes for each call, and this form of them is the one that dispatchers of undici 5 to 8 all accept.
 * `node-http.ts` drives the same handler.
 */
export class ResponseHandler implements HttpResponse {
  readonly url: URL;
  status = 0;
  headers: Record<string, string | undefined> = {};
  socket: Socket | undefined;
  readonly #request: RawRequest;
  readonly #forget: () => void;
  #resolve: (response: HttpResponse) => void;
  #reject: (error: unknown) => void;
  #abort: ((reason?: Error) => void) | undefined;
  #inflate: Transform | undefined;
  #early: Uint8Array[] = [];
  #onChunk: ((chunk: Uint8Array) => void) | undefined;
  #ready: Ready | undefined;
  #resume: (() => void) | undefined;
  #onEnd: (() => void) | undefined;
  #end: { error?: unknown } | undefined;
  #isEmpty = true;
  #received = false;
  #linger: NodeJS.Timeout | undefined;
  #unreferenced = false;

  constructor(request: RawRequest, resolve: (response: HttpResponse) => void, reject: (error: unknown) => void) {
    this.url = request.url;
    this.#request = request;
    this.#resolve = resolve;
    this.#reject = reject;
    request.scope.request = this;
    this.#forget = request.scope.onAbort((reason) => this.#fail(reason));
  }

  onConnect(abort: (reason?: Error) => void): void {
    if (!this.#end) captureSocket(this);
    this.onSend(abort);
  }

  /** The request has a connection, and is about to leave. */
  onSend(abort: (reason?: Error) => void): void {
    this.#abort = abort;
    if (this.#end) abort();
  }

  onBodySent(): void {
    this.#request.scope.touch();
  }

  onHeaders(status: number, raw: (Buffer | string)[], resume: () => void): boolean {
    this.#resume = resume;
    stopCapturing(this);
    if (status < 200) return true;
    this.status = status;
    for (let i = 0; i < raw.length; i += 2) {
      const name = (raw[i] ?? "").toString("latin1").toLowerCase();
      const text = (raw[i + 1] ?? "").toString("latin1");
      // undici leaves the spaces after a value, and `node:http` does not.
      const value = text.endsWith(" ") || text.endsWith("\t") ? text.trimEnd() : text;
      this.headers[name] = Object.hasOwn(this.headers, name) ? `${this.headers[name]}, ${value}` : value;
    }
    const hasBody = status !== 204 && status !== 304 && this.#request.method !== "HEAD";
    this.#inflate = decompressor(hasBody ? this.headers["content-encoding"] : undefined)
      ?.on("data", (chunk) => this.#deliver(chunk))
      .on("error", (error) => this.#fail(networkError(this.url, error, true)))
      .on("end", () => this.#finish({}));
    this.#resolve(this);
    // Such a response may state a length, and undici takes the missing bytes for a break.
    if (!hasBody) this.#finish({});
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.#request.scope.touch();
    this.#isEmpty = false;
    if (this.#inflate) this.#inflate.write(chunk);
    else this.#deliver(chunk);
    return this.#ready?.()?.then(this.#resume) === undefined;
  }

  onComplete(): void {
    this.#received = true;
    clearTimeout(this.#linger);
    // The socket goes back to the pool as it came.
    if (this.#unreferenced) this.socket?.ref();
    // `node:http` takes a 101 for the whole response.
    if (this.status === 0) this.onError(new Error("no final response came"));
    // Servers name an encoding for an empty body too, which zlib would call cut short.
    else if (this.#inflate && !this.#isEmpty) this.#inflate.end();
    else this.#finish({});
  }

  onError(error: Error): void {
    this.#received = true;
    this.#fail(networkError(this.url, error, this.#abort !== undefined));
  }

  read(onChunk: (chunk: Uint8Array) => void, ready?: Ready): Promise<void> {
    this.#ready = ready;
    return new Promise((resolve, reject) => {
      const early = this.#early;
      this.#early = [];
      this.#onChunk = onChunk;
      this.#onEnd = resolve;
      this.#reject = reject;
      for (const chunk of early) this.#deliver(chunk);
      if (this.#end) this.#finish(this.#end);
    });
  }

  discard(): void {
    this.#ready = undefined;
    this.#onChunk = () => {};
    this.#finish({});
    this.#inflate?.destroy();
    // The end of the body is often in the packet that is being parsed.
    queueMicrotask(() => {
      if (!this.#received) this.#linger ??= setTimeout(() => this.#hangUp(), LINGER_MS).unref();
    });
  }

  unref(): void {
    if (this.#received) return;
    this.#unreferenced = true;
    this.socket?.unref();
  }

  #deliver(chunk: Uint8Array): void {
    try {
      if (this.#onChunk) this.#onChunk(chunk);
      else this.#early.push(chunk);
    } catch (error) {
      this.#onChunk = () => {};
      this.#end = undefined;
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#finish({ error });
    this.#inflate?.destroy();
    this.#hangUp();
  }

  #hangUp(): void {
    if (!this.#received) this.#abort?.();
  }

  #finish(end: { error?: unknown }): void {
    this.#end ??= end;
    this.#forget?.();
    if ("error" in this.#end) this.#reject(this.#end.error);
    else this.#onEnd?.();
  }
}
