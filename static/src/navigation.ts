// A click on anything with `data-go` takes the page there.
import { closest, find, findAll } from "./dom";
import type { EditorTabs } from "./editor/editor-tabs";
import { onViewChange, setView, type View, view } from "./view";

export interface Destination extends Partial<View> {
  line?: number;
  /** The file that `version` is a version of. */
  of?: string;
  /** A subgraph to open or close. */
  toggle?: string;
  closeVersion?: number;
}

export function go({ line, of, toggle, closeVersion, ...changes }: Destination): void {
  const tabs = find<EditorTabs>("editor-tabs");
  if (changes.flow && changes.flow !== view.flow) {
    changes = { focus: null, opened: [], run: null, thread: null, ...changes };
  }
  if ("run" in changes || "focus" in changes) changes = { visit: null, ...changes };
  if (toggle !== undefined) {
    const others = view.opened.filter((path) => path !== toggle);
    changes.opened = others.length < view.opened.length ? others : [...others, toggle];
  }
  if (changes.version) {
    tabs.openVersion(changes.version, of ?? "");
  }
  if (changes.page) tabs.openPage(changes.page);
  if (changes.version || changes.page || "file" in changes || changes.focus || changes.visit) {
    changes = { file: null, version: null, page: null, ...changes };
  }
  const editor = changes.file ? tabs.openFile(changes.file) : null;
  setView(changes);
  if (closeVersion) tabs.closeVersion(closeVersion);
  void editor?.reveal(line);
}

export function startNavigation(): void {
  addEventListener("click", ignoreSecondClick, { capture: true });
  document.addEventListener("click", follow);
  const narrow = matchMedia("(width < 1000px)");
  narrow.onchange = () => showSidebar(!narrow.matches);
  showSidebar(!narrow.matches);
  document.addEventListener("keydown", (event) => {
    // Edges are SVG, which gets no click from the keyboard.
    if (event.target instanceof SVGElement && ["Enter", " "].includes(event.key)) follow(event);
  });
  document.addEventListener("input", applyPageOptions);
  document.addEventListener("submit", applyPageOptions);
  onViewChange(showChosenViews);
  showChosenViews();
}

function follow(event: Event): void {
  const destination = closest(event, "[data-go]")?.dataset.go;
  if (!destination) return;
  event.preventDefault();
  const side = closest(event, "[data-side]")?.dataset.side;
  if (side) showSidebar(side !== view.side || document.body.classList.contains("no-sidebar"));
  go(JSON.parse(destination));
}

/** The fields of a form with `data-page-options` are the open page's options. */
function applyPageOptions(event: Event): void {
  const form = closest<HTMLFormElement>(event, "form[data-page-options]");
  if (!form || !view.page) return;
  if (event.type === "submit") event.preventDefault();
  const fields = [...new FormData(form)].filter(([, value]) => value !== "");
  go({ page: { ...view.page, options: Object.fromEntries(fields) as Record<string, string> } });
}

/** The first click of two may start a run, or put another action under the pointer. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !closest(event, "form button, [data-action], #run-button")) return;
  event.preventDefault();
  event.stopPropagation();
}

function showSidebar(shown: boolean): void {
  document.body.classList.toggle("no-sidebar", !shown);
}

function showChosenViews(): void {
  for (const button of findAll("[data-side]")) {
    button.ariaCurrent = String(button.dataset.side === view.side);
  }
  find("#explorer-files").hidden = view.side !== "explorer";
  for (const element of findAll("[data-panel]")) {
    const chosen = element.dataset.panel === view.panel;
    if (element.role === "tab") element.ariaSelected = String(chosen);
    else element.hidden = !chosen;
  }
}
