// The getting-started guide. The server knows of runs and wiring; the browser, of what was opened.
import { closest, find, findAll } from "./dom";
import { focusPane, showArea } from "./frame";
import { go } from "./navigation";
import { refreshRegions } from "./regions";
import { keep, recall } from "./storage";
import { onViewChange, view } from "./view";

export function startGuide(): void {
  const guide = find("#getting-started");
  guide.addEventListener("click", (event) => {
    const step = closest(event, "button[data-step]")?.dataset.step;
    if (step === "palette") find("#palette-button").click();
    if (step === "run") runSomething();
    if (closest(event, "#dismiss-guide")) {
      keep("guide-dismissed", true);
      update();
      focusPane();
    }
  });
  document.addEventListener("htmx:after:swap", update);
  onViewChange(update);
  update();
}

export function showGuide(): void {
  keep("guide-dismissed", undefined);
  go({ file: null, focus: null });
  showArea("inspector");
  find("#dismiss-guide").focus();
}

export function tick(step: string): void {
  if (recall(`guide:${step}`)) return;
  keep(`guide:${step}`, true);
  update();
}

/** The first of the project's sample inputs. Without one, Run asks for an input. */
function runSomething(): void {
  go({ panel: "playground" });
  (document.querySelector<HTMLElement>("[data-sample]") ?? find("#run-button")).click();
}

function update(): void {
  const policy = document.querySelector<HTMLElement>("#guide [data-policy]")?.dataset.policy;
  if (policy === view.file) tick("policy");
  const guide = find("#getting-started");
  const isBusy = view.focus || view.visit || view.file || view.version;
  const wasHidden = guide.hidden;
  guide.hidden = Boolean(isBusy || recall("guide-dismissed"));
  for (const step of findAll("[data-step]", guide)) {
    if (recall(`guide:${step.dataset.step}`)) step.classList.add("done");
  }
  if (wasHidden && !guide.hidden) queueMicrotask(() => refreshRegions([]));
}
