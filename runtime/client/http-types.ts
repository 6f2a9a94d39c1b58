// The types of an HTTP operation as a function.
import type { HttpError } from "../core/errors.js";
import type { FileData, Mismatch, Reply } from "../core/reply.js";
import type { Infer, Schema } from "../schema/adapt.js";
import type { Arguments, Callable, CallOptions, PeerEvent, TypedCallOptions } from "./types.js";

/** Bytes to send. A `Blob`, such as one from `fs.openAsBlob`, and a stream are read only as they are sent. */
export type FileContent = Uint8Array | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>;

/** A file in the input of an HTTP operation: its content, alone or with a name and a media type. */
export type FileInput =
  FileData | FileContent | { name?: string | undefined; mediaType?: string | undefined; bytes: FileContent };

/** One server-sent event, line or JSON value of a reply that is a stream. */
export interface ItemEvent<Item = unknown> {
  type: "item";
  data: Item;
  /** The name of a server-sent event, where it has one. */
  event?: string;
  /** The id of a server-sent event, where it has one. */
  id?: string;
  /** Present where `data` is not what its type says. */
  mismatches?: Mismatch[];
}

/** A piece of a reply's body, as it arrives. */
export type BodyEvent<Item = unknown> = ItemEvent<Item> | { type: "bytes"; bytes: Uint8Array };

/** What the `stream` of an HTTP operation yields. The last event is `done`; a failure is thrown. */
export type HttpEvent<Data = unknown, Item = Data> = PeerEvent | BodyEvent<Item> | { type: "done"; reply: Reply<Data> };

/** A failure with a known status, whose body has the type that the document gives for it. */
export type HttpFailure<Data = unknown, Status extends number = number> = HttpError & {
  readonly status: Status;
  reply: Reply<Data>;
};

/** A status, or a key under which a document describes several. */
export type FailureStatus = number | "4XX" | "5XX" | "default";

type RangeOf<Status> = Status extends `${infer Digit}${string}` ? `${Digit}XX` : never;
type DeclaredError<Errors, Key extends string, Else> = Errors extends Record<Key, infer Data> ? Data : Else;
type FailureData<Errors, Status extends FailureStatus> = number extends Status
  ? unknown extends Errors
    ? unknown
    : Errors[keyof Errors]
  : DeclaredError<
      Errors,
      `${Status}`,
      DeclaredError<Errors, RangeOf<`${Status}`>, DeclaredError<Errors, "default", unknown>>
    >;
type Failure<Errors, Status> = Status extends FailureStatus
  ? HttpFailure<FailureData<Errors, Status>, Status extends number ? Status : number>
  : never;

/** An HTTP operation as a function. `Errors` has its failures' bodies by status, and `Done` is the data after items. */
export interface HttpMethod<Input = unknown, Data = unknown, Errors = unknown, Item = Data, Done = Data>
  extends Callable<Input, Data> {
  /** The same call, with the reply as it comes. `outputSchema` types each item. Leaving the loop early aborts it. */
  stream<const S extends Schema>(
    input: Input,
    options: TypedCallOptions<S>,
  ): AsyncGenerator<HttpEvent<Infer<S>>, void, undefined>;
  stream(...args: Arguments<Input>): AsyncGenerator<HttpEvent<Done, Item>, void, undefined>;
  /** The reply to this input, and then each next page: by the `Link` header, or as an overlay's `pages` says. */
  pages(...args: Arguments<Input>): AsyncGenerator<Reply<Data>, void, undefined>;
  /** Whether `error` is this operation's failure with that status, and so has the declared type in `reply.data`. */
  isError<const Status extends FailureStatus>(error: unknown, status: Status): error is Failure<Errors, Status>;
}

/** An operation that may answer with a stream. An input of the type `Asks` gets one, and its `data` lists the items. */
export interface StreamMethod<Input = unknown, Data = unknown, Errors = unknown, Item = unknown, Asks = never>
  extends HttpMethod<Input, Data, Errors, Item, Data | undefined> {
  (input: Input & Asks, options?: CallOptions & { outputSchema?: undefined }): Promise<Reply<Item[]>>;
  /** Never set: it only carries the items' type. */
  readonly "~item"?: [Item];
}
