// A session, or a stdio server's process, may hold state: an open page, a transaction, a sign-in. So each caller on
// whose behalf a server is called has one of its own.

import type { Call, CallResult, Connection, ConnectionOptions } from "../../client/connection.js";
import type { Contract, Operation } from "../../client/contract.js";
import type { PeerClient } from "../../client/peer-client.js";
import { LimitError, ToolnexusError } from "../../core/errors.js";
import { LONGEST_DELAY } from "../../core/limits.js";
import type { Scope } from "../../core/scope.js";
import type { Caller } from "../../core/tool.js";
import { MCP } from "./descriptor.js";
import { mcpMembers } from "./members.js";
import { isShared } from "./reconnector.js";
import { callerKey, PARKED_MS } from "./requester.js";

/** A connection that keeps one session at a time. */
export interface SessionConnection
  extends Required<Omit<Connection, "members" | "clientMembers" | "tasks" | "isMock">> {
  readonly isStdio: boolean;
  /** Whether the server may remember anything of this connection. */
  readonly holdsState: boolean;
}

interface CallerSession {
  connection: SessionConnection;
  /** As of the latest call, whose claims are the freshest. Absent for a client that is known only by its session. */
  caller: Caller | undefined;
  calls: number;
  questions: number;
  usedAt: number;
  /** Its client has left, so it need not wait for another call. */
  isOver: boolean;
  timer?: ReturnType<typeof setTimeout>;
  stopWatching?: (() => void) | undefined;
}

const MAX_SESSIONS = 1000;
const MAX_PROCESSES = 64;
const SESSION_MS = 900_000;
// Most clients leave without ending their session, and a nameless one never comes back to it.
const NAMELESS_MS = 60_000;

/** The program's own connection to a server, and one more for each caller. */
export class CallerSessions<Own extends SessionConnection> implements Connection {
  readonly descriptor = MCP;
  /** Lists and watches the tools, and takes the calls that are made for nobody else. */
  readonly own: Own;
  readonly #contract: Contract;
  readonly #options: ConnectionOptions;
  readonly #connect: (options: ConnectionOptions) => Own;
  readonly #isShared: boolean;
  readonly #sessions = new Map<string, CallerSession>();
  readonly #closing = new Set<Promise<void>>();

  constructor(contract: Contract, options: ConnectionOptions, connect: (options: ConnectionOptions) => Own) {
    this.own = connect(options);
    this.#contract = contract;
    this.#options = options;
    this.#connect = connect;
    this.#isShared = isShared(contract, options);
  }

  call(call: Call): Promise<CallResult> {
    const key = this.#isShared ? undefined : callerKey(call);
    return key === undefined ? this.own.call(call) : this.#callIn(key, call);
  }

  async abandon(state: unknown, call: Call): Promise<void> {
    const key = this.#isShared ? undefined : callerKey(call);
    if (key === undefined) return this.own.abandon(state, call);
    const session = this.#sessions.get(key);
    if (!session) return;
    if (session.questions > 0) session.questions--;
    await session.connection.abandon(state, call);
    this.#closeWhenIdle(key, session);
  }

  watch(listener: (operations: Operation[]) => void): void {
    this.own.watch(listener);
  }

  clientMembers(peer: PeerClient): Record<string, unknown> {
    return mcpMembers(peer);
  }

  lost(): Error | undefined {
    return this.own.lost();
  }

  async close(): Promise<void> {
    for (const [key, session] of this.#sessions) this.#end(key, session);
    await Promise.all([this.own.close(), ...this.#closing]);
  }

  async #callIn(key: string, call: Call): Promise<CallResult> {
    const session = this.#sessions.get(key) ?? this.#begin(key, call);
    session.caller = call.options.caller;
    session.calls++;
    clearTimeout(session.timer);
    const isAnswer = call.resume !== undefined && session.questions > 0;
    if (isAnswer) session.questions--;
    try {
      const result = await session.connection.call(call);
      if (result.pause) session.questions++;
      if (call.subscriber) this.#hold(key, session, call.subscriber.life);
      return result;
    } catch (error) {
      // An answer that does not fit leaves its question open.
      if (isAnswer && error instanceof ToolnexusError && error.code === "invalid-input") session.questions++;
      throw error;
    } finally {
      session.calls--;
      this.#closeWhenIdle(key, session);
    }
  }

  /** A subscription keeps its session open, as a call does. */
  #hold(key: string, session: CallerSession, life: Scope): void {
    session.calls++;
    life.onAbort(() => {
      session.calls--;
      this.#closeWhenIdle(key, session);
    });
  }

  #begin(key: string, { options: { caller }, session: inbound }: Call): CallerSession {
    this.#makeRoom(caller === undefined);
    const session: CallerSession = {
      connection: this.#connect({ ...this.#options, owner: () => session.caller }),
      caller,
      calls: 0,
      questions: 0,
      usedAt: 0,
      isOver: false,
    };
    this.#sessions.set(key, session);
    if (caller) return session;
    session.stopWatching = inbound?.life.onAbort(() => {
      session.isOver = true;
      this.#closeWhenIdle(key, session);
    });
    return session;
  }

  /**
   * A named caller has one session, and keeps it whoever else comes. Anyone can open any number of nameless ones, so
   * those have half of the places between them.
   */
  #makeRoom(isNameless: boolean): void {
    const { maxSessions = this.own.isStdio ? MAX_PROCESSES : MAX_SESSIONS } = this.#options;
    const all = [...this.#sessions];
    const nameless = all.filter(([, { caller }]) => !caller);
    const isPastShare = isNameless && nameless.length >= maxSessions / 2;
    if (!isPastShare && all.length < maxSessions) return;
    const spare = (isPastShare ? nameless : all).find(([, session]) => canGiveWay(session));
    if (!spare) {
      const message = `${this.#contract.name} has no session free for another caller. Raise "maxSessions", or mark it "shared".`;
      throw new LimitError("limit", message, { outcome: "not-sent" });
    }
    this.#end(...spare);
  }

  #closeWhenIdle(key: string, session: CallerSession): void {
    if (session.calls > 0 || this.#sessions.get(key) !== session) return;
    const { sessionTimeout = SESSION_MS } = this.#options;
    const idleMs = session.questions > 0 ? Math.max(sessionTimeout, PARKED_MS) : sessionTimeout;
    session.usedAt = performance.now();
    clearTimeout(session.timer);
    session.timer = setTimeout(() => this.#end(key, session), session.isOver ? 0 : Math.min(idleMs, LONGEST_DELAY));
    session.timer.unref?.();
  }

  #end(key: string, { connection, timer, stopWatching }: CallerSession): void {
    this.#sessions.delete(key);
    clearTimeout(timer);
    stopWatching?.();
    const forget = () => void this.#closing.delete(closing);
    const closing: Promise<void> = connection.close().then(forget, forget);
    this.#closing.add(closing);
  }
}

/** Whether a session may be closed before its time, to make room for another. */
function canGiveWay({ connection, caller, calls, questions, usedAt }: CallerSession): boolean {
  if (calls > 0 || questions > 0) return false;
  return !connection.holdsState || (!caller && performance.now() - usedAt > NAMELESS_MS);
}
