// Try on recent runs: the policy's editor gives its draft, and the panel shows what it scores.
import { closest, find, findAll } from "../dom";
import type { CodeEditor } from "../editor/code-editor";
import { openEditor } from "../editor/opening";
import { go } from "../navigation";

export function startTrials(): void {
  const form = find<HTMLFormElement>("#trial-form");
  document.addEventListener("try-policy", (event) => {
    const { path, text } = (event as CustomEvent<{ path: string; text: string }>).detail;
    find<HTMLInputElement>("[name=path]", form).value = path;
    find<HTMLInputElement>("[name=draft]", form).value = text;
    go({ panel: "trial" });
    form.requestSubmit();
  });
  const results = find("#trial");
  results.addEventListener("click", (event) => closest(event, "[data-try]") && tryAgain());
  results.addEventListener("change", tryAgain);
}

async function tryAgain(): Promise<void> {
  const path = document.querySelector<HTMLElement>("[data-try]")?.dataset.try;
  const open = () => findAll<CodeEditor>("code-editor").find((editor) => editor.path === path);
  if (path && !open()) await openEditor(path);
  open()?.querySelector<HTMLElement>("[data-action=try]")?.click();
}
