import { InboxCount, InboxScreen } from "../inbox/inbox.js";
import { PeersScreen } from "../peers/peers.js";
import type { Screen } from "../shell/screen.js";
import { TasksScreen } from "../tasks/tasks.js";
import { TryScreen } from "../try/try.js";

/** The navigation, in order. The console opens on the first. */
export const SCREENS: Screen[] = [
  { path: "inbox", label: "Inbox", icon: "inbox", key: "i", forAgents: true, View: InboxScreen, Count: InboxCount },
  { path: "tasks", label: "Tasks", icon: "list", key: "t", forAgents: true, View: TasksScreen },
  { path: "try", label: "Try it", icon: "play", key: "r", View: TryScreen },
  { path: "peers", label: "Peers", icon: "peers", key: "p", View: PeersScreen },
];
