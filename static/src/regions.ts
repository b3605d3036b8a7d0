// The parts of the page that the server renders. Each names what it follows in `data-follows`.
import htmx from "htmx.org";
import { findAll } from "./dom";
import { draftedNodes, inspectorDraft } from "./inspector";
import { type Destination, go } from "./navigation";
import { toast } from "./prompts";
import { onViewChange, setView, type View, view } from "./view";

interface Then {
  go?: Destination;
  remember?: Partial<View>;
  toast?: string;
}

const outdated = new Set<Element>(findAll("[data-follows]"));
const loading = new Set<Element>();

/** A region that is hidden or still loading waits its turn, so bursts cost one request. */
export function refreshRegions(changed: string[]): void {
  for (const region of findAll("[data-follows]")) {
    if (region.dataset.follows?.split(" ").some((name) => changed.includes(name))) {
      outdated.add(region);
    }
    if (outdated.has(region) && !loading.has(region) && !region.closest("[hidden]")) {
      outdated.delete(region);
      loading.add(region);
      region.dispatchEvent(new Event("refresh"));
    }
  }
}

export function startRegions(): void {
  // The canvas places things, and the user opens things; a swap must undo neither.
  htmx.config.morphIgnore = ["data-htmx-powered", "style", "open"];
  htmx.process(document.body);

  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    const state = JSON.stringify({ ...view, draft: inspectorDraft(), drafted: draftedNodes() });
    ctx.request.headers["Studio-View"] = encodeURIComponent(state);
  });
  document.addEventListener("htmx:after:request", (event) => {
    const { ctx } = event.detail;
    const status = ctx.response?.status ?? 0;
    const isPage = ctx.response?.headers.get("Content-Type")?.startsWith("text/html");
    if (status >= 400 && (ctx.swap === "none" || !isPage)) {
      event.preventDefault();
      const text = new DOMParser().parseFromString(ctx.text ?? "", "text/html").body.textContent;
      toast(text?.trim() || `The request failed (${status}).`, "error");
    }
  });
  document.addEventListener("htmx:error", ({ detail: { ctx } }) => {
    if (ctx?.request.method === "POST") toast("Studio didn't answer. Is it running?", "error");
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    const then: Then = JSON.parse(ctx.response?.headers.get("Studio-Then") ?? "{}");
    if (then.remember && then.remember.focus?.kind === view.focus?.kind)
      setView(then.remember, true);
    if (then.go) go(then.go);
    if (then.toast) toast(then.toast);
    if (ctx.request.method === "GET") loading.delete(ctx.target);
    queueMicrotask(() => refreshRegions([]));
  });

  onViewChange(refreshRegions);
  refreshRegions([]);
}
