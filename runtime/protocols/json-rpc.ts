// The error codes of JSON-RPC itself that the clients of A2A and MCP act on.

export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INTERNAL_ERROR = -32603;
