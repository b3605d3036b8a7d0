// What the page is looking at. The server's `View` reads the same fields.
import { keep, keepInTab, recall, recallInTab } from "./storage";

export interface Focus {
  kind: string;
  scope?: string;
  node?: string;
  target?: string;
}

/** A tab that the server renders. `kind` and `subject` say which; `options` change within it. */
export interface Page {
  kind: string;
  subject?: string;
  options?: Record<string, string>;
}

export interface View {
  flow: string | null;
  side: string;
  panel: string;
  file: string | null;
  version: number | null;
  page: Page | null;
  focus: Focus | null;
  opened: string[];
  scores: string;
  run: string | null;
  visit: [node: string, number: number] | null;
  thread: string | null;
}

const START: View = {
  flow: null,
  side: "explorer",
  panel: "playground",
  file: null,
  version: null,
  page: null,
  focus: null,
  opened: [],
  scores: "rates",
  run: null,
  visit: null,
  thread: null,
};

export const view: View = { ...START, ...recallInTab<View>("view"), run: null, visit: null };

const firstFlow = document.documentElement.dataset.firstFlow || null;
if (firstFlow !== (recall<string>("first-flow") ?? null)) {
  Object.assign(view, START, { flow: firstFlow });
  keep("first-flow", firstFlow);
  keepInTab("view", view);
}

const listeners: ((changed: string[]) => void)[] = [];

export function onViewChange(listener: (changed: string[]) => void): void {
  listeners.push(listener);
}

/** `quietly` is for a change that the page already shows. */
export function setView(changes: Partial<View>, quietly = false): void {
  const changed = (Object.keys(changes) as (keyof View)[]).filter(
    (key) => JSON.stringify(changes[key]) !== JSON.stringify(view[key]),
  );
  Object.assign(view, changes);
  keepInTab("view", view);
  if (!quietly) for (const listener of listeners) listener(changed);
}
