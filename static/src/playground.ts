import { closest, find, findAll } from "./dom";
import type { CodeEditor } from "./editor/code-editor";
import { go } from "./navigation";
import { toast } from "./prompts";
import { keep, recall } from "./storage";
import { view } from "./view";

export function startPlayground(): void {
  const form = find<HTMLFormElement>("#run-form");
  const input = find<HTMLTextAreaElement>("textarea", form);
  input.value = recall<string>("input") ?? "";

  const run = () => {
    // Someone watching the scores wants to see them move.
    if (view.panel !== "scores" || !input.value.trim()) go({ panel: "playground" });
    if (input.value.trim()) form.requestSubmit();
    else input.focus();
  };

  input.addEventListener("input", () => keep("input", input.value));
  form.addEventListener("submit", warnOfUnsavedChanges);
  form.addEventListener("htmx:response:error", () => go({ panel: "playground" }));
  form.addEventListener("click", (event) => {
    const sample = closest(event, "[data-sample]")?.dataset.sample;
    if (sample === undefined) return;
    keep("input", (input.value = sample));
    run();
  });
  find("#run-button").addEventListener("click", run);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) run();
    },
    { capture: true },
  );
}

function warnOfUnsavedChanges(): void {
  const unsaved = [
    ...findAll<CodeEditor>("code-editor").flatMap(({ dirty, path }) => (dirty ? [path] : [])),
    ...findAll(".card:has(> .unsaved)").map((card) => card.dataset.node),
  ];
  if (unsaved.length) toast(`This run leaves out unsaved changes to ${unsaved.join(", ")}.`);
}
