// Streams a reply by comparing the task with what the client has. So a first request, one after an approval and a
// reconnection are all the same, on any node.

import { type JsonObject, stringifyJson } from "../../core/json.js";
import { weigh } from "../../core/memory.js";
import { isSettled, type Task } from "../../protocols/a2a/model.js";
import { EventStream, type Heartbeat } from "../http/event-stream.js";
import { explain, failResponse, type RoutedExchange } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import type { Chat } from "./chat.js";
import {
  type AttachmentPiece,
  type ChatReply,
  type ChatStatus,
  type Piece,
  repliesOf,
  type ToolPiece,
} from "./replies.js";

/** Changes are gathered for this long, about a frame of a screen, so that a token does not cost a whole comparison. */
const FRAME_MS = 15;

/** How one protocol writes one reply. Each method gives the events to send. */
export interface ChatProtocol {
  /** What follows the last event. */
  readonly trailer: string;
  /** What the client had of a piece before this request: its text, a tool's state, or `undefined` for nothing. */
  known(piece: Piece): string | undefined;
  begin(reply: ChatReply | undefined): JsonObject[];
  /** Comes before a piece that the client does not have. */
  step(step: string): JsonObject[];
  textStart(id: string): JsonObject;
  textDelta(id: string, delta: string): JsonObject;
  textEnd(id: string): JsonObject;
  /** A call that is new to the client, or one whose state has changed. */
  tool(piece: ToolPiece, isNew: boolean): JsonObject[];
  attachment(piece: AttachmentPiece): JsonObject;
  status(status: ChatStatus): JsonObject;
  /** Ends a reply that has not failed. */
  end(reply: ChatReply | undefined, canceled: boolean): JsonObject[] | Promise<JsonObject[]>;
  error(message: string): JsonObject;
}

/** Gives the events that take a client from what it has of a reply to what there is. */
class ReplyDiff {
  readonly #protocol: ChatProtocol;
  readonly #sent = new Map<string, string>();
  /** The data that each piece had when it was sent. A skill may put other data in its place. */
  readonly #data = new Map<string, unknown>();
  /** Text that was begun again goes under a new id. */
  readonly #textIds = new Map<string, string>();
  #openText: string | undefined;
  #status: ChatStatus | undefined;

  constructor(protocol: ChatProtocol) {
    this.#protocol = protocol;
  }

  *changes({ pieces, status }: ChatReply): Generator<JsonObject> {
    const protocol = this.#protocol;
    for (const piece of pieces) {
      const had = this.#sent.get(piece.id) ?? protocol.known(piece);
      if (had !== undefined) this.#sent.set(piece.id, had);
      const now = piece.type === "text" ? piece.text : piece.type === "tool" ? piece.state : "";
      const isReplaced = piece.type === "data" && this.#replaces(piece.id, piece.data);
      // A run that starts again may well write the same words.
      if (piece.type === "text" ? had?.startsWith(now) : had === now && !isReplaced) continue;
      this.#sent.set(piece.id, now);
      if (had === undefined) yield* [...this.closeText(), ...protocol.step(piece.step)];
      if (piece.type === "text") yield* this.#write(piece.id, had ?? "", now);
      else if (piece.type === "tool") yield* protocol.tool(piece, had === undefined);
      else yield protocol.attachment(piece);
    }
    // A stream may go on with a message whose status is from before, so the first is sent even if it is none.
    if (status.status !== this.#status?.status) yield protocol.status(status);
    this.#status = status;
  }

  *closeText(): Generator<JsonObject> {
    if (this.#openText) yield this.#protocol.textEnd(this.#openText);
    this.#openText = undefined;
  }

  /** Notes a piece's data, and says whether it had other data before. */
  #replaces(id: string, data: unknown): boolean {
    const before = this.#data.get(id);
    this.#data.set(id, data);
    return before !== undefined && before !== data && stringifyJson(before) !== stringifyJson(data);
  }

  *#write(pieceId: string, had: string, now: string): Generator<JsonObject> {
    const goesOn = now.startsWith(had);
    if (!goesOn) this.#textIds.set(pieceId, `${pieceId}:${crypto.randomUUID()}`);
    const id = this.#textIds.get(pieceId) ?? pieceId;
    if (this.#openText !== id) yield* [...this.closeText(), this.#protocol.textStart(id)];
    this.#openText = id;
    yield this.#protocol.textDelta(id, goesOn ? now.slice(had.length) : now);
  }
}

/** Streams the last reply of a chat's task, or an empty one where there is no task. Hanging up stops only this. */
export async function streamReply(
  exchange: RoutedExchange,
  heartbeat: Heartbeat,
  protocol: ChatProtocol,
  chat: Chat,
  taskId: string | undefined,
): Promise<void> {
  const frame = (event: JsonObject) => `data: ${stringifyJson(event)}\n\n`;
  const events = new EventStream(exchange, { frame, weigh }, heartbeat);
  const send = (all: Iterable<JsonObject>) => {
    for (const event of all) events.send(event);
  };
  const diff = new ReplyDiff(protocol);
  let task: Task | undefined;
  let reply: ChatReply | undefined;
  let timer: NodeJS.Timeout | undefined;
  const show = () => {
    timer = undefined;
    reply = task && repliesOf(task).at(-1);
    if (!events.begun) send(protocol.begin(reply));
    if (reply) send(diff.changes(reply));
  };
  const onChange = (changed: Task) => {
    task = changed;
    if (!events.begun) return show();
    timer ??= setTimeout(() => {
      try {
        show();
      } catch (error) {
        failResponse(exchange, error);
      }
    }, FRAME_MS);
  };
  try {
    if (taskId) await chat.watch(taskId, onChange).finally(() => clearTimeout(timer));
    show();
    send(diff.closeText());
    const state = task?.status.state;
    if (state && !isSettled(state)) throw new HttpRefusal("UNAVAILABLE", "The server is stopping. Reconnect to go on.");
    send(reply?.error ? [protocol.error(reply.error)] : await protocol.end(reply, state === "canceled"));
  } catch (error) {
    if (!events.begun || exchange.scope.reason) throw error;
    send([protocol.error(explain(exchange, error).message)]);
  }
  events.end(protocol.trailer);
}
