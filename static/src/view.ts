// What the page is looking at. The server's `View` reads the same fields.
import { isProposal, record, viewAt } from "./address";
import { isTyping } from "./dom";
import { keep, keepInTab, recall, recallInTab } from "./storage";

export interface Focus {
  kind: string;
  scope?: string;
  node?: string;
  target?: string;
  edge_kind?: string;
  label?: string;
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
  line: number | null;
  version: number | null;
  /** The file that `version` is a version of. */
  of: string | null;
  page: Page | null;
  focus: Focus | null;
  opened: string[];
  scores: string;
  /** Whose scores the Recent scores panel shows. */
  source: string;
  run: string | null;
  visit: [node: string, number: number] | null;
  thread: string | null;
  /** Whether the canvas stays beside the open file or page. */
  split: boolean;
}

const START: View = {
  flow: null,
  side: "explorer",
  panel: "playground",
  file: null,
  line: null,
  version: null,
  of: null,
  page: null,
  focus: null,
  opened: [],
  scores: "rates",
  source: "playground",
  run: null,
  visit: null,
  thread: null,
  split: false,
};

export const view: View = firstView();
keepInTab("view", view);
record(view, true);

const listeners: ((changed: string[]) => void)[] = [];
let wasFiltering = false;

export function onViewChange(listener: (changed: string[]) => void): void {
  listeners.push(listener);
}

/**
 * A `step` is one that Back undoes, and an `amendment` completes the step before it. A change is
 * `shown` if the page has made it already.
 */
export function setView(changes: Partial<View>, as: "step" | "amendment" | "shown" = "step"): void {
  const changed = (Object.keys(changes) as (keyof View)[]).filter(
    (key) => JSON.stringify(changes[key]) !== JSON.stringify(view[key]),
  );
  // All that is typed into a page's filter is one step, and a proposal is no place to return to.
  const isFiltering = String(changed) === "page" && isTyping() && samePage(view.page, changes.page);
  const endsProposal = changed.includes("focus") && isProposal(view.focus);
  // The canvas opens a subgraph to show the selection. As a step, Back could never get past that.
  const onlyOpens = String(changed) === "opened";
  Object.assign(view, changes);
  keepInTab("view", view);
  record(view, as !== "step" || endsProposal || onlyOpens || (isFiltering && wasFiltering));
  if (as === "shown") return;
  if (changed.length) wasFiltering = isFiltering && as === "step";
  for (const listener of listeners) listener(changed);
}

export function pageKey(page: Page | null | undefined): string {
  return page ? `page:${page.kind}:${page.subject ?? ""}` : "";
}

function samePage(one: Page | null, other?: Page | null): boolean {
  return pageKey(one) === pageKey(other);
}

/** The address decides. A bare one shows the last view, unless Studio started on another flow. */
function firstView(): View {
  const firstFlow = document.documentElement.dataset.firstFlow || null;
  const isSameStart = firstFlow === (recall<string>("first-flow") ?? null);
  keep("first-flow", firstFlow);
  const last = isSameStart ? recallInTab<View>("view") : { flow: firstFlow };
  return viewAt(location.search) ?? { ...START, ...last, run: null, visit: null };
}
