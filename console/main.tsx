import "./styles/base.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/shell.css";
import { render } from "preact";
import { SCREENS } from "./screens/index.js";
import { redeemLink } from "./session.js";
import { App } from "./shell/app.js";

const linkProblem = await redeemLink();
render(<App screens={SCREENS} linkProblem={linkProblem} />, document.getElementById("app") as HTMLElement);
