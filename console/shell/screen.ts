import type { FunctionComponent } from "preact";
import type { IconName } from "../ui/icon.js";
import type { Route } from "./route.js";

/** An entry of the navigation, and all pages under its path. */
export interface Screen {
  /** The first segment of its routes. */
  path: string;
  label: string;
  icon: IconName;
  /** Pressed after `g`, this goes to the screen. */
  key: string;
  /** A server with no agent does not open on this screen, unless a call waits. */
  forAgents?: boolean;
  /** It is given the rest of the path. */
  View: FunctionComponent<Route>;
  /** Shown beside the label. */
  Count?: FunctionComponent;
}
