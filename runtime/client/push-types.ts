/** Where an A2A agent is to send a task's push notifications, and how it proves that they are its own. */
export interface PushConfig {
  /** The webhook. */
  url: string;
  /** A secret that comes back with each notification, in the header `X-A2A-Notification-Token`. */
  token?: string | undefined;
  /** Comes back as the header `Authorization`, such as `{ scheme: "Bearer", credentials }`. */
  authentication?: { scheme: string; credentials?: string | undefined } | undefined;
  /** Tells a task's configs apart. One with the same id is replaced. Default: the agent chooses. */
  id?: string | undefined;
}

/** The push notification configs of one task. */
export interface PushConfigs {
  /** Adds or replaces a config, and gives it as the agent has it. */
  set(config: PushConfig): Promise<PushConfig>;
  get(id: string): Promise<PushConfig>;
  list(): Promise<PushConfig[]>;
  delete(id: string): Promise<void>;
}
