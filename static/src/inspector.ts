// Unsaved node settings outlast selecting another node, and reloading the page.
import { isProposal } from "./address";
import { closest, find, findAll } from "./dom";
import { showArea } from "./frame";
import { go } from "./navigation";
import { toast } from "./prompts";
import { askedView, refreshRegions } from "./regions";
import { keep, keptUnder, recall } from "./storage";
import { type Focus, onViewChange, setView, view } from "./view";

function draftKey(flow: string | null, focus: Focus): string {
  return `node:${JSON.stringify([flow, focus.scope ?? "", focus.node])}`;
}

export function inspectorDraft(): unknown {
  return view.focus?.kind === "node" ? recall(draftKey(view.flow, view.focus)) : undefined;
}

/** The scope and id of each of this flow's nodes that has a draft. */
export function draftedNodes(): string[][] {
  const keys: string[][] = keptUnder("node:").map((key) => JSON.parse(key));
  return keys.filter(([flow]) => flow === view.flow).map((key) => key.slice(1));
}

/** Else a link that names the flow would count as going to another, and leave its drafts behind. */
export function nameFlow(flow: string): void {
  for (const [scope, node] of draftedNodes()) {
    const focus = { kind: "node", scope, node };
    if (!recall(draftKey(flow, focus))) keep(draftKey(flow, focus), recall(draftKey(null, focus)));
    keep(draftKey(null, focus), undefined);
  }
  setView({ flow }, "shown");
  if (draftedNodes().length) refreshRegions(["drafts", "focus"]);
}

export function inspectorSave(): HTMLElement | null {
  return document.querySelector("#inspector [value=save]:enabled");
}

export function saveInspector(): void {
  const save = inspectorSave();
  if (view.focus && find(".inspector").hidden) showArea("inspector");
  else if (save) return save.click();
  if (view.focus) toast("Nothing was saved. A change can be saved once its diff shows.");
}

/** An evaluator's button names a position in the list that it was pressed in, so that list stays. */
function withHarnessOf(latest: string, sent: string): string {
  return JSON.stringify({ ...JSON.parse(sent), harness: JSON.parse(latest).harness });
}

export function keepInspectorDrafts(): void {
  const inspector = find("#inspector");
  onViewChange((changed) => {
    if (changed.includes("focus") || changed.includes("visit")) inspector.scrollTop = 0;
  });
  inspector.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && isProposal(view.focus)) go({ focus: null });
  });
  inspector.addEventListener("click", (event) => {
    if (closest(event, "#to-change")) find(".change", inspector).scrollIntoView();
  });
  // A request that waited its turn was made before the reply to the one ahead of it came.
  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    const { body } = ctx.request;
    const form = ctx.sourceElement;
    if (!form.matches("form[data-draft]") || !(body instanceof URLSearchParams)) return;
    if (body.get("focus") !== find<HTMLInputElement>("[name=focus]", form).value) return;
    const kept = "[name=draft], [name=harness_shown]";
    for (const { name, value } of findAll<HTMLInputElement>(kept, form)) {
      if (name === "draft") body.set(name, withHarnessOf(value, body.get(name) ?? "{}"));
      else body.set(name, value);
    }
  });
  let focused: string | undefined;
  document.addEventListener("htmx:before:swap", () => {
    focused = inspector.contains(document.activeElement) ? document.activeElement?.id : undefined;
  });
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (ctx.target !== inspector) return;
    // A morph sets attributes, which a control that has been used no longer follows.
    for (const box of findAll<HTMLInputElement>("[type=checkbox]", inspector)) {
      box.checked = box.defaultChecked;
    }
    for (const option of findAll<HTMLOptionElement>("option", inspector)) {
      option.selected = option.defaultSelected;
    }
    if (focused !== undefined && document.activeElement?.matches("body, :disabled")) {
      const same = focused ? inspector.querySelector<HTMLElement>(`#${focused}:enabled`) : null;
      (same ?? inspector.querySelector("summary"))?.focus({ preventScroll: true });
    }

    const form = inspector.querySelector<HTMLFormElement>("form[data-draft]");
    if (!form) return;
    const asked = askedView(ctx.request.headers);
    const focus = JSON.parse(find<HTMLInputElement>("[name=focus]", form).value);
    const before = draftedNodes().length;
    const { draft } = form.dataset;
    keep(draftKey(asked.flow ?? view.flow, focus), draft ? JSON.parse(draft) : undefined);
    if (draftedNodes().length !== before) refreshRegions(["drafts"]);
  });
}
