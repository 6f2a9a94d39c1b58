// What a toolkit knows of each of its peers, and what it shows of that.

import type { Operation, Protocol } from "../../client/contract.js";
import type { Secrets } from "../../core/secrets.js";
import { messageOf, oneLine } from "../../core/text.js";
import { sourceLabel } from "../../protocols/discovery/source.js";
import { PROTOCOLS } from "../../protocols/registry.js";
import type { OpenPeer, PeerSpec } from "./peer.js";
import type { Owner } from "./registry.js";

/** How one peer of a toolkit stands. */
export interface PeerStatus {
  /** The peer's name, or its address while the name is unknown. */
  name: string;
  protocol: Protocol;
  /** `failed` from when it could not be reached until it answers again. One that had connected keeps its tools. */
  state: "connected" | "failed" | "disabled";
  /** The names of its tools in the toolkit. */
  tools: string[];
  /** Why it failed. */
  error?: string;
  /** What of the peer was left out, and why. */
  warnings: string[];
}

/** A peer's status, with what its operator needs besides. It holds no secret. */
export interface PeerHealth extends PeerStatus {
  /** Its URL without credentials or query, its file, or the program that it is. */
  address: string;
  /** Its latest failure, which is kept after it has recovered. Times are ISO 8601. */
  lastError?: { message: string; at: string } | undefined;
  /** When it was last connected to or checked. */
  checkedAt?: string | undefined;
}

/** One peer of a toolkit. */
export interface ToolkitPeer extends Owner {
  spec: PeerSpec;
  opened?: OpenPeer;
  error?: unknown;
  /** Why its last call did not reach it. */
  lost?: string | undefined;
  tools: string[];
  /** Set once they differ from its contract's. */
  operations?: Operation[];
  retry?: NodeJS.Timeout;
  lastError?: { error: unknown; at: string };
  checkedAt?: string;
  /** The check or the retry that is under way. */
  checking?: Promise<void> | undefined;
}

/** A peer that has not been tried yet. */
export function toolkitPeer(spec: PeerSpec): ToolkitPeer {
  const address = sourceLabel(spec.portable);
  const label = `the ${PROTOCOLS[spec.protocol].peerNoun} ${spec.name === undefined ? `at ${address}` : `"${oneLine(spec.name)}"`}`;
  return { spec, label, tools: [] };
}

/** Its name, or its address while the name is unknown. */
export const shownName = ({ opened, spec }: ToolkitPeer) =>
  opened?.client.contract.name ?? spec.name ?? sourceLabel(spec.portable);

/** Why a peer cannot be called, which is then its latest failure too. */
export function noteError(member: ToolkitPeer): unknown {
  const error = member.error ?? member.lost ?? member.opened?.client.connection.lost?.();
  if (error !== undefined && error !== member.lastError?.error)
    member.lastError = { error, at: new Date().toISOString() };
  return error;
}

/** How a peer stands, as far as is known. */
export function healthOf(member: ToolkitPeer, secrets: Secrets): PeerHealth {
  const shown = (error: unknown) => secrets.redactMessage(messageOf(error));
  const error = noteError(member);
  const { spec, opened, tools, lastError, checkedAt } = member;
  const state = opened && error === undefined ? "connected" : "failed";
  return {
    name: shownName(member),
    protocol: spec.protocol,
    state: spec.enabled ? state : "disabled",
    tools: [...tools],
    ...(error !== undefined && { error: shown(error) }),
    warnings: [...(opened?.warnings ?? [])],
    address: secrets.redactMessage(sourceLabel(spec.portable)),
    lastError: lastError && { message: shown(lastError.error), at: lastError.at },
    checkedAt,
  };
}
