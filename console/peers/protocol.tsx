import type { PeerProtocol } from "../data/api.js";
import { Badge } from "../ui/badge.js";

/** What people call each protocol. */
export const PROTOCOL_NAMES: Record<PeerProtocol, string> = { a2a: "A2A", mcp: "MCP", http: "OpenAPI" };

export const ProtocolBadge = ({ protocol }: { protocol: PeerProtocol }) => <Badge>{PROTOCOL_NAMES[protocol]}</Badge>;
