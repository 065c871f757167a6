import type { VNode } from "preact";

// Strokes on a grid of 16.
const PATHS = {
  agent: "M4 2v7a2 2 0 0 0 2 2h7M4 5h9M11 9l2 2-2 2M11 3l2 2-2 2",
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  arrow: "M3 8h10M9 4l4 4-4 4",
  back: "M10 3 5 8l5 5",
  branch: "M4.5 2v12M4.5 11c0-4 7-2 7-6.5M11.5 1.5a1.5 1.5 0 1 0 .01 0",
  check: "m3 8.5 3.5 3.5L13 4.5",
  chevron: "m6 4 4 4-4 4",
  close: "m4 4 8 8M12 4l-8 8",
  compact: "M2.5 8h11M8 1.5V5M6 3.5l2 2 2-2M8 14.5V11M6 12.5l2-2 2 2",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  down: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2v8M5 7.5l3 3 3-3M2.5 11v2.5h11V11",
  edit: "m2.5 13.5.7-3.2L11 2.5 13.5 5l-7.8 7.8zM9.5 4 12 6.5",
  file: "M3.5 1.5h6l3 3v10h-9zM9 1.5V5h3.5M6 8.5h4M6 11h4",
  globe: "M8 2a6 6 0 1 0 .01 0M2 8h12M8 2c-3 3-3 9 0 12 3-3 3-9 0-12",
  keys: "M1.5 4h13v8h-13zM5 9.5h6M4.5 6.7h.1M8 6.7h.1M11.4 6.7h.1",
  list: "m2 4 1 1 2-2M7.5 4H14M2 9l1 1 2-2M7.5 9H14M7.5 13H14M3 13h1",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  machine: "M3 3.5h10V11H3zM1.5 13h13",
  note: "M4 2h8v12l-4-3-4 3z",
  partial: "M8 2a6 6 0 1 0 .01 0M8 5v3.5M8 11v.1",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.5 10.5 14 14",
  shell: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  theme: "M8 2a6 6 0 1 0 .01 0M8 2v12M8 5h5M8 8h6M8 11h5",
  thought: "M8 2a4 4 0 0 0-2.2 7.3V11h4.4V9.3A4 4 0 0 0 8 2M6.5 13.5h3",
  tool: "m8 1.8 5.5 3.1v6.2L8 14.2l-5.5-3.1V4.9zM8 6a2 2 0 1 0 .01 0",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): VNode => (
  <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

export const Logo = (): VNode => (
  <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
    <rect x="2" y="6" width="20" height="16" rx="4.5" />
    <path class="logo-handle" d="M8.5 6V4.5a2 2 0 0 1 2-2h3a2 2 0 0 1 2 2V6" />
    <path class="logo-arrow" d="M7.5 14h9M13.5 11l3 3-3 3" />
  </svg>
);
