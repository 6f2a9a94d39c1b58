// Reads a generated client's types back out of it.
import type { Reply } from "../core/reply.js";
import type { TextInput } from "./types.js";

/** The names of a client's methods, without its own `$` members. */
export type MethodNames<Client> = Exclude<keyof Client & string, `$${string}`>;

type AsObject<Input> = [TextInput] extends [Input] ? (unknown extends Input ? Input : { task: string }) : Input;

/** A method's input as it arrives: never left out, and for a text skill always `{ task }`. */
export type InputOf<Method> = Method extends (input: infer Input, ...rest: never[]) => unknown
  ? AsObject<Exclude<Input, undefined>>
  : never;

/** The `data` of a method's reply. */
export type DataOf<Method> = Method extends (...args: never[]) => Promise<Reply<infer Data>> ? Data : never;
