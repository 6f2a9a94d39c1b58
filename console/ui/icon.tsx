const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

// Strokes on a grid of 16.
const PATHS = {
  inbox:
    "M2 9l1.7-5.6a.6.6 0 0 1 .6-.4h7.4a.6.6 0 0 1 .6.4L14 9v3a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1ZM2 9h3.5l1 1.75h3l1-1.75H14",
  list: "M6 4h8M6 8h8M6 12h8M2.25 4h.75M2.25 8h.75M2.25 12h.75",
  peers: "M6 2h4v3.5H6ZM1.75 10.5h4V14h-4ZM10.25 10.5h4V14h-4ZM8 5.5V8M3.75 10.5V8h8.5v2.5",
  play: "M4.5 2.75v10.5L13 8Z",
  stop: "M4 4h8v8H4Z",
  check: "M3 8.5l3.25 3.25L13 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  edit: "M2.5 13.5l.75-3.25 7.5-7.5a1.4 1.4 0 0 1 2 0l.5.5a1.4 1.4 0 0 1 0 2l-7.5 7.5ZM9.5 4L12 6.5",
  copy: "M5.75 5.75h8v8h-8ZM10.25 3.5V2.25h-8v8H3.5",
  retry: "M13.25 9A5.4 5.4 0 1 1 12.5 5M13.25 2v3.5h-3.5",
  trash: "M2.5 4.25h11M6 4V2.25h4V4M4 4.5l.6 9.25h6.8L12 4.5M6.75 7v4.25M9.25 7v4.25",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5ZM10.5 10.5l3.25 3.25",
  left: "M10 3.5L5.5 8l4.5 4.5",
  up: "M8 13V3M4 7l4-4 4 4",
  sun: "M8 5.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5ZM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.6A5.9 5.9 0 0 1 6.4 2.5a5.9 5.9 0 1 0 7.1 7.1Z",
  keyboard: "M1.5 4h13v8.5h-13ZM4.25 6.75h.1M6.75 6.75h.1M9.25 6.75h.1M11.75 6.75h.1M5.5 9.75h5",
  "sign-out": "M6.5 2.5h-4v11h4M6.5 8h7.25M11 5.25L13.75 8 11 10.75",
  message: "M2 3h12v8H7.5l-3 2.75V11H2Z",
  model: "M8 2l1.5 4.5L14 8l-4.5 1.5L8 14 6.5 9.5 2 8l4.5-1.5Z",
  code: "M5.25 4.5L1.75 8l3.5 3.5M10.75 4.5l3.5 3.5-3.5 3.5",
  shield: "M8 1.75l5.25 2v4c0 3-2 5.3-5.25 6.5C4.75 13.05 2.75 10.75 2.75 7.75v-4Z",
  person: "M8 2.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5ZM2.75 13.75c.5-2.4 2.5-3.5 5.25-3.5s4.75 1.1 5.25 3.5",
  warning: "M8 2.25l6.25 11H1.75ZM8 6.5v3M8 11.4v.1",
  spinner: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  info: `${RING}M8 7.5V11M8 5.1v.1`,
  question: `${RING}M6.25 6.4a1.8 1.8 0 1 1 2.6 1.6c-.55.3-.85.6-.85 1.1M8 11.2v.1`,
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  banned: `${RING}M3.6 12.4l8.8-8.8`,
  paused: `${RING}M6.5 5.9v4.2M9.5 5.9v4.2`,
};

export type IconName = keyof typeof PATHS;

/** A picture beside words. Screen readers skip it. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
