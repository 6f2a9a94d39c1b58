import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import type { Summary } from "../data/api.js";
import { connection } from "../data/connection.js";
import { useStore } from "../data/store.js";
import { summary, useSummaryPolling } from "../data/summary.js";
import logo from "../icon.svg";
import { hasToken, signOut } from "../session.js";
import { Button } from "../ui/button.js";
import { Icon } from "../ui/icon.js";
import { focusPage, Page } from "../ui/page.js";
import { Empty, ErrorState, Notice } from "../ui/states.js";
import { Toasts } from "../ui/toast.js";
import { href, type Route, route } from "./route.js";
import type { Screen } from "./screen.js";
import { Shortcuts } from "./shortcuts.js";
import { SignIn } from "./sign-in.js";
import { ThemeButton } from "./theme.js";

/** The whole page. */
export function App({ screens, linkProblem }: { screens: Screen[]; linkProblem: string | undefined }) {
  const signedOut = useStore(connection) === "signed-out";
  return (
    <>
      <Shell screens={screens} />
      {signedOut && <SignIn linkProblem={linkProblem} />}
    </>
  );
}

/** The screen that the console opens on. The first summary settles it, so that it does not change under the operator. */
function useStartScreen(screens: Screen[], known: Summary | undefined): Screen | undefined {
  const first = useRef(known);
  first.current ??= known;
  const hasWork = !first.current || first.current.agent || first.current.waiting > 0;
  return screens.find(({ forAgents }) => !forAgents || hasWork) ?? screens[0];
}

function Shell({ screens }: { screens: Screen[] }) {
  const { path, query } = useStore(route);
  const offline = useStore(connection) === "offline";
  const known = useStore(summary);
  const start = useStartScreen(screens, known);
  const screen = path[0] ? screens.find((one) => one.path === path[0]) : start;
  useSummaryPolling();
  const main = useRef<HTMLElement>(null);
  function leave() {
    signOut();
    location.reload();
  }

  // As after a page load, the keyboard and screen readers go on from the top of the new page.
  const page = href(path);
  const shown = useRef(page);
  useLayoutEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    focusPage();
    scrollTo(0, 0);
  }, [page]);

  return (
    <div class="shell">
      <Button class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </Button>
      <header class="sidebar">
        <Brand {...known} />
        <nav aria-label="Screens">
          {screens.map(({ path, label, icon, Count }) => (
            <a key={path} href={href([path])} aria-current={path === screen?.path ? "page" : undefined}>
              <Icon name={icon} />
              {label}
              {Count && <Count />}
            </a>
          ))}
        </nav>
        <div class="sidebar-tools">
          <span class="connection" data-offline={offline || undefined}>
            {offline ? "Offline" : "Live"}
          </span>
          <Shortcuts screens={screens} />
          <ThemeButton />
          {hasToken() && <Button variant="quiet" icon="sign-out" label="Sign out" onClick={leave} />}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Content key={screen?.path} screen={screen} path={path.slice(1)} query={query} />
      </main>
      <div class="floating">
        {offline && <Notice tone="warning">The server cannot be reached. Trying again…</Notice>}
        <Toasts />
      </div>
    </div>
  );
}

function Brand({ agent, operator }: Partial<Summary>) {
  return (
    <div class="brand">
      <img src={logo} alt="" width={32} height={32} />
      <strong class="truncate">{agent?.name ?? "Console"}</strong>
      <bdi class="truncate muted" title="The operator who is signed in">
        {operator}
      </bdi>
    </div>
  );
}

function Content({ screen, path, query }: Route & { screen: Screen | undefined }) {
  const [error, reset] = useErrorBoundary();
  if (error) return <ErrorState error={error} onRetry={reset} />;
  if (screen) return <screen.View path={path} query={query} />;
  return (
    <Page title="Not found">
      <Empty icon="search" title="There is no such page">
        <a href={href([])}>Go to the start</a>
      </Empty>
    </Page>
  );
}
