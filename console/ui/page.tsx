import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Icon } from "./icon.js";

/** The way to the page above. */
export interface BackLink {
  href: string;
  label: string;
}

interface PageProps {
  title: string;
  /** A line under the title. */
  summary?: ComponentChildren;
  actions?: ComponentChildren;
  back?: BackLink;
  children: ComponentChildren;
}

/** Gives the focus to the page, for when the control that has it is about to go. */
export const focusPage = () => document.querySelector("main")?.focus({ preventScroll: true });

/** A screen's heading, and its content in a column. */
export function Page({ title, summary, actions, back, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Console`;
  }, [title]);
  return (
    <div class="page">
      <header class="page-header">
        <div>
          {back && (
            <a class="back" href={back.href}>
              <Icon name="left" />
              {back.label}
            </a>
          )}
          <h1>
            <bdi>{title}</bdi>
          </h1>
          {summary && <div class="row muted">{summary}</div>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}
