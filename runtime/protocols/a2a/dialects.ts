import type { TaskState } from "../../client/task-state.js";
import { isObject, type JsonObject } from "../../core/json.js";
import { WRAPPED_DATA } from "./decode.js";
import type { Message, Part } from "./model.js";

/** The requests that have a name in every dialect. */
export type Verb = "send" | "stream" | "get" | "cancel" | "subscribe" | "card";

/** How one version of A2A writes things. Reading needs no dialect: see `decode.ts`. */
export interface Dialect {
  /** `hybrid` has 1.0's method names over 0.3's objects, and no version header. */
  name: "1.0" | "0.3" | "0.3-rest" | "hybrid";
  methods: Record<Verb, string>;
  extensionsHeader: string;
  /** The field of a send's `configuration` that holds a push notification config. */
  pushField: string;
  state(state: TaskState): string;
  part(part: Part): unknown;
  message(message: Message): JsonObject;
  /** A send's `configuration`, which always says whether to wait, since defaults differ between servers. */
  configuration(wait: boolean): JsonObject;
}

const protoState = (state: TaskState) =>
  `TASK_STATE_${state === "unknown" ? "UNSPECIFIED" : state.toUpperCase().replace("-", "_")}`;
const protoRole = ({ role }: Message) => (role === "user" ? "ROLE_USER" : "ROLE_AGENT");

/** 0.3 allows only objects as data. */
function objectData({ data, metadata }: Part): Pick<Part, "data" | "metadata"> {
  return isObject(data)
    ? { data, metadata }
    : { data: { value: data }, metadata: { ...metadata, [WRAPPED_DATA]: true } };
}

/** A2A 1.0, over either binding. */
export const V1: Dialect = {
  name: "1.0",
  methods: {
    send: "SendMessage",
    stream: "SendStreamingMessage",
    get: "GetTask",
    cancel: "CancelTask",
    subscribe: "SubscribeToTask",
    card: "GetExtendedAgentCard",
  },
  extensionsHeader: "a2a-extensions",
  pushField: "taskPushNotificationConfig",
  state: protoState,
  part: (part) => part,
  message: (message) => ({ ...message, role: protoRole(message) }),
  configuration: (wait) => ({ returnImmediately: !wait }),
};

/** A2A 0.3 and 0.2 over JSON-RPC. */
export const V03: Dialect = {
  name: "0.3",
  methods: {
    send: "message/send",
    stream: "message/stream",
    get: "tasks/get",
    cancel: "tasks/cancel",
    subscribe: "tasks/resubscribe",
    card: "agent/getAuthenticatedExtendedCard",
  },
  extensionsHeader: "x-a2a-extensions",
  pushField: "pushNotificationConfig",
  state: (state) => state,
  part(part) {
    const { text, raw, url, metadata } = part;
    if (text !== undefined) return { kind: "text", text, metadata };
    if (raw === undefined && url === undefined) return { kind: "data", ...objectData(part) };
    return { kind: "file", file: { bytes: raw, uri: url, name: part.filename, mimeType: part.mediaType }, metadata };
  },
  message: (message) => ({ kind: "message", ...message, parts: message.parts.map(V03.part) }),
  // 0.2 requires the list, and an empty one accepts anything.
  configuration: (wait) => ({ blocking: wait, acceptedOutputModes: [] }),
};

/** A2A 0.3 over HTTP+JSON, which follows that version's protocol buffers. */
export const V03_REST: Dialect = {
  ...V03,
  name: "0.3-rest",
  pushField: "pushNotification",
  state: (state) => (state === "canceled" ? "TASK_STATE_CANCELLED" : protoState(state)),
  part(part) {
    const { text, raw, url } = part;
    if (text !== undefined) return { text, metadata: part.metadata };
    if (raw !== undefined || url !== undefined) {
      return { file: { fileWithBytes: raw, fileWithUri: url, name: part.filename, mimeType: part.mediaType } };
    }
    const { data, metadata } = objectData(part);
    return { data: { data }, metadata };
  },
  message: ({ parts, ...rest }) => ({
    ...rest,
    role: protoRole({ parts, ...rest }),
    content: parts.map(V03_REST.part),
  }),
};

/** The dialect of toolnexus in other languages. */
export const HYBRID: Dialect = { ...V03, name: "hybrid", methods: V1.methods };
