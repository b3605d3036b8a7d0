// A proposed verification mode is saved in the inspector, wherever it was chosen.
import { find } from "./dom";
import { draftedPaths } from "./editor/draft";
import { refreshRegions } from "./regions";
import { onViewChange, view } from "./view";

const isProposed = () => view.focus?.kind === "mode";

export function startModeSwitch(): void {
  const inspector = find("#inspector");
  let wasProposed = isProposed();
  let awaitsFocus = false;
  onViewChange((changed) => {
    if (!changed.includes("focus")) return;
    awaitsFocus = isProposed() || (wasProposed && view.focus === null);
    wasProposed = isProposed();
  });
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    const scope = isProposed() ? "#proposal-mode" : ":scope > .mode-switch";
    if (!awaitsFocus || ctx.target !== inspector || !inspector.querySelector(scope)) return;
    awaitsFocus = false;
    const active = document.activeElement;
    if (isProposed() || active === document.body || inspector.contains(active)) {
      inspector.querySelector<HTMLElement>(`${scope} [aria-pressed=true]`)?.focus();
    }
  });

  // A draft of the file holds the proposal up, and may begin or end while both are in sight.
  let drafts = "";
  document.addEventListener("editor-state", () => {
    const now = String(draftedPaths());
    if (now !== drafts && isProposed()) refreshRegions(["focus"]);
    drafts = now;
  });
}
