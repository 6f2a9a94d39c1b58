// The entry point `toolnexus-gen/a2a`: what only some users of A2A clients need, and so no client loads.

export type { CardKeys, CardVerifier } from "../client/card-keys.js";
export type { PushConfig, PushConfigs } from "../client/push-types.js";
export { cardVerifier } from "../protocols/a2a/card-verifier.js";
export { pushConfigs } from "../protocols/a2a/push-configs.js";
export {
  type PushHandler,
  type PushHandlerOptions,
  type PushNotification,
  pushHandler,
} from "../protocols/a2a/push-handler.js";
