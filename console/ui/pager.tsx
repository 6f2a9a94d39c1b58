import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { href, navigate, type Route } from "../shell/route.js";
import { Button } from "./button.js";
import { focusPage } from "./page.js";

/** The foot of a list whose page is the `cursor` in its link. */
export function Pager({
  path,
  query,
  next,
  children,
}: Route & { next: string | undefined; children: ComponentChildren }) {
  const cursor = query.get("cursor") ?? undefined;
  // A cursor leads only forward. From a page that was opened by its link, the way back is to the first.
  const before = useRef(new Map<string | undefined, string | undefined>()).current;
  if (next) before.set(next, cursor);
  function go(to: string | undefined) {
    navigate(href(path, { ...Object.fromEntries(query), cursor: to }));
    focusPage();
    scrollTo(0, 0);
  }
  return (
    <div class="row">
      <span class="muted">{children}</span>
      {(cursor || next) && (
        <>
          <Button class="push" disabled={!cursor} onClick={() => go(before.get(cursor))}>
            Previous
          </Button>
          <Button disabled={!next} onClick={() => go(next)}>
            Next
          </Button>
        </>
      )}
    </div>
  );
}
