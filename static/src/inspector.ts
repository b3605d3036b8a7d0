// Unsaved node settings outlast selecting another node, and reloading the page.
import { find, findAll } from "./dom";
import { keep, recall } from "./storage";
import { type Focus, view } from "./view";

function draftKey(flow: string | null, focus: Focus): string {
  return `node:${JSON.stringify([flow, focus.scope ?? "", focus.node])}`;
}

export function inspectorDraft(): unknown {
  return view.focus?.kind === "node" ? recall(draftKey(view.flow, view.focus)) : undefined;
}

export function keepInspectorDrafts(): void {
  const inspector = find("#inspector");
  let focused = "";
  document.addEventListener("htmx:before:swap", () => {
    focused = inspector.contains(document.activeElement) ? (document.activeElement?.id ?? "") : "";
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
    if (focused && document.activeElement === document.body)
      document.getElementById(focused)?.focus();

    const form = inspector.querySelector<HTMLFormElement>("form[data-draft]");
    if (!form) return;
    const asked = JSON.parse(decodeURIComponent(ctx.request.headers["Studio-View"] ?? "{}"));
    const focus = JSON.parse(find<HTMLInputElement>("[name=focus]", form).value);
    keep(
      draftKey(asked.flow, focus),
      form.dataset.draft ? JSON.parse(form.dataset.draft) : undefined,
    );
  });
}
