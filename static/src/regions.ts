// The parts of the page that the server renders. Each names what it follows in `data-follows`.
import htmx from "htmx.org";
import { answered, isConnected } from "./connection";
import { closest, find, findAll, fromTemplate } from "./dom";
import { draftedPaths } from "./editor/draft";
import { draftedNodes, inspectorDraft, nameFlow } from "./inspector";
import { type Destination, go } from "./navigation";
import { toast } from "./prompts";
import { onViewChange, pageKey, setView, type View, view } from "./view";

interface Then {
  /** The flow that was shown to a view that named none. */
  flow?: string;
  go?: Destination;
  remember?: Partial<View>;
  toast?: string;
  warning?: string;
}

const HEADER = "Studio-View";

const outdated = new Set<Element>(findAll("[data-follows]"));
const loading = new Set<Element>();
let shownPage = "";
/** The id of the element whose first button gets the focus, once the page has changed. */
let entersAt: string | undefined;

/** A region that is out of sight or still loading waits its turn, so bursts cost one request. */
export function refreshRegions(changed: string[]): void {
  const mayAsk = isConnected() && !document.hidden;
  for (const region of findAll("[data-follows]")) {
    if (region.dataset.follows?.split(" ").some((name) => changed.includes(name))) {
      outdated.add(region);
    }
    if (mayAsk && outdated.has(region) && !loading.has(region) && !region.closest("[hidden]")) {
      outdated.delete(region);
      loading.add(region);
      region.dispatchEvent(new Event("refresh"));
    }
  }
}

/** Renders the region that holds `element` again or, without one, every region. */
export function refreshAround(element?: Element): void {
  for (const region of findAll("[data-follows]")) {
    if (!element || region.contains(element)) outdated.add(region);
  }
  refreshRegions([]);
}

/** Whether what `element` says or does may belong to an earlier view. */
export function isOutdated(element: Element): boolean {
  return [...outdated].some((region) => region.contains(element) && region.closest("[hidden]"));
}

export function viewHeader(): Record<string, string> {
  const state = JSON.stringify({
    ...view,
    draft: inspectorDraft(),
    drafted: draftedNodes(),
    unsaved_files: view.focus?.kind === "mode" ? draftedPaths() : [],
  });
  return { [HEADER]: encodeURIComponent(state) };
}

export function askedView(headers: Record<string, string>): View {
  return JSON.parse(decodeURIComponent(headers[HEADER] ?? "{}"));
}

export function startRegions(): void {
  // The canvas places things, and the user opens things; a swap must undo neither.
  htmx.config.morphIgnore = ["data-htmx-powered", "style", "open"];
  htmx.process(document.body);

  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    Object.assign(ctx.request.headers, viewHeader());
    const shown = ctx.sourceElement.querySelector<HTMLElement>(":scope > [data-shown]");
    if (shown) ctx.request.headers["Studio-Shown"] = shown.dataset.shown ?? "";
    Object.assign(ctx, { fetch: fetchOrGiveUp });
  });
  document.addEventListener("htmx:after:request", (event) => {
    const { ctx } = event.detail;
    const status = ctx.response?.status ?? 0;
    const isPage = ctx.response?.headers.get("Content-Type")?.startsWith("text/html");
    if (status >= 400 && (ctx.swap === "none" || !isPage)) {
      event.preventDefault();
      const text = new DOMParser().parseFromString(ctx.text ?? "", "text/html").body.textContent;
      const message = text?.trim() || `The request failed (${status}).`;
      const waiting = ctx.target?.querySelector(":scope > .loading");
      if (waiting) waiting.textContent = message;
      else toast(message, "error");
    } else if (ctx.target?.id === "page") {
      if (pageKey(askedView(ctx.request.headers).page) !== shownPage) event.preventDefault();
    }
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    const then: Then = JSON.parse(ctx.response?.headers.get("Studio-Then") ?? "{}");
    if (then.remember && then.remember.focus?.kind === view.focus?.kind)
      setView(then.remember, "shown");
    if (then.flow && view.flow === null) nameFlow(then.flow);
    if (then.go) go(then.go);
    if (then.toast) toast(then.toast);
    if (then.warning) toast(then.warning, "warning");
    if (ctx.request.method === "GET") loading.delete(ctx.target);
    if (ctx.target?.id === "page" && !outdated.has(ctx.target)) {
      if (entersAt) enter(document.getElementById(entersAt));
      entersAt = undefined;
    }
    queueMicrotask(() => refreshRegions([]));
  });
  document.addEventListener("click", (event) => {
    entersAt = closest(event, "[data-enters-at]")?.dataset.entersAt;
  });
  document.addEventListener("visibilitychange", () => refreshRegions([]));

  onViewChange(clearEarlierPage);
  onViewChange(refreshRegions);
  clearEarlierPage();
  refreshRegions([]);
}

function enter(element: HTMLElement | null): void {
  if (!element) return;
  // The focus alone would show no more of a list than its first row.
  const isLow = element.getBoundingClientRect().top > innerHeight / 2;
  if (isLow) element.scrollIntoView({ block: "nearest" });
  element.querySelector("button")?.focus();
}

/** htmx logs any failure but an abort, and a lost server is shown in its own way. */
async function fetchOrGiveUp(address: string, request: RequestInit): Promise<Response> {
  const response = await answered(address, request);
  if (response) return response;
  if (request.method !== "GET" && !request.signal?.aborted) {
    toast("Studio didn't answer. Is it running?", "error");
  }
  throw new DOMException("Studio didn't answer.", "AbortError");
}

function clearEarlierPage(): void {
  if (!view.page || pageKey(view.page) === shownPage) return;
  shownPage = pageKey(view.page);
  find("#page").replaceChildren(fromTemplate("loading-template"));
}
