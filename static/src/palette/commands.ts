// What the palette can do: the shell's own commands, and each `data-command` element's.
import { addressOf } from "../address";
import { find, findAll } from "../dom";
import type { EditorTabs } from "../editor/editor-tabs";
import { focusPane, maximisePanel, showArea } from "../frame";
import { showGuide } from "../guide";
import { KEYS } from "../keys";
import { type Destination, go } from "../navigation";
import { toast } from "../prompts";
import { isOutdated } from "../regions";
import { view } from "../view";

export interface Command {
  name: string;
  keys?: string;
  run: () => unknown;
}

/** What is only put away, and comes back when one of its commands is chosen. */
const STOWED = ".sidebar, .panel, .inspector, [data-panel]";

/** Of commands with one name, the first is kept. */
export function commands(): Command[] {
  const all = [...markedCommands(), ...shellCommands()];
  return all.filter(({ name }, index) => all.findIndex((each) => each.name === name) === index);
}

/** Goes there with the focus. A file takes that by itself, and a run is only looked at. */
export function enter(destination: Destination): void {
  go(destination);
  if (!destination.file && !destination.run) focusPane(Boolean(destination.focus));
}

function shellCommands(): Command[] {
  const tabs = find<EditorTabs>("editor-tabs");
  const bound = Object.values(KEYS)
    .flatMap((bindings) => bindings.filter((each) => each.command))
    .map(({ does, keys: [keys = ""], run }) => ({ name: does, keys, run: () => run?.(keys) }));
  const panels = findAll("[role=tab][data-panel]").map((tab) => ({
    name: `Show the panel: ${tab.firstChild?.textContent?.trim()}`,
    run: () => {
      tab.click();
      tab.focus();
    },
  }));
  const sides = findAll("[data-side]").map((button) => ({
    name: `Show the side bar: ${button.ariaLabel}`,
    run: () => go({ side: button.dataset.side }),
  }));
  const experiment = (kind: string) => enter({ side: "experiments", page: { kind } });
  return [
    ...bound,
    { name: "Show the canvas", run: () => enter({ file: null }) },
    { name: "Show all runs", run: () => enter({ page: { kind: "runs" } }) },
    { name: "Label scores and verdicts", run: () => enter({ page: { kind: "labels" } }) },
    { name: "New dataset run", run: () => experiment("experiments") },
    { name: "Compare dataset runs", run: () => experiment("dataset-compare") },
    { name: "Show all cases", run: () => experiment("cases") },
    { name: "Maximise or restore the panel", run: () => maximisePanel() },
    ...panels,
    ...sides,
    { name: "Close the tab", run: () => tabs.closeChosen() },
    { name: "Close all tabs", run: () => tabs.closeAll() },
    { name: "Go back", run: () => history.back() },
    { name: "Go forward", run: () => history.forward() },
    { name: "Copy the link to this view", run: copyLink },
    { name: "Getting started", run: showGuide },
  ];
}

function markedCommands(): Command[] {
  return offered().map(({ dataset: { command: name = "", keys } }) => ({
    name,
    keys,
    // Found again by its name, as a morph may have given the element another meaning by now.
    run: () => click(offered().find((element) => element.dataset.command === name)),
  }));
}

function offered(): HTMLElement[] {
  return findAll("[data-command]:not(:disabled, [aria-disabled=true])").filter(
    (element) => !element.closest(`[hidden]:not(${STOWED})`) && !isOutdated(element),
  );
}

function click(element?: HTMLElement): void {
  if (!element) return toast("That command no longer applies.");
  if (!element.dataset.go) {
    const panel = element.closest<HTMLElement>("[data-panel]")?.dataset.panel;
    if (panel) go({ panel });
    if (element.closest(".inspector")) showArea("inspector");
    if (element.closest(".editors")) maximisePanel(false);
  }
  element.click();
}

async function copyLink(): Promise<void> {
  // A view that follows the latest run would show another by the time the link is opened.
  const run = view.run ?? document.querySelector<HTMLElement>(".run")?.dataset.run ?? null;
  await navigator.clipboard.writeText(location.origin + addressOf({ ...view, run })).then(
    () => toast("Copied the link."),
    () => toast("The browser didn't allow copying. The link is in its address bar.", "error"),
  );
}
