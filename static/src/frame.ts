// Which of the areas around the editors are shown, and moving the focus between them.
import { closest, find, findAll, isShown } from "./dom";
import { refreshRegions } from "./regions";
import { keepInTab, recallInTab } from "./storage";
import { onViewChange, view } from "./view";

export type Area = "sidebar" | "panel" | "inspector";

/** In narrower windows the side bar makes way: for one pane, and for two side by side. */
const ROOMY_PIXELS = { single: 1000, split: 1300 };
/** Long pages that have nothing to do with the Playground. */
const TALL_PAGES = ["experiments", "cases", "dataset-run", "dataset-compare"];
const STOPS = ".activity-bar, .sidebar, #panes > *, .panel, .inspector, .status-bar";

const layout = {
  sidebar: true,
  panel: true,
  inspector: true,
  maximised: false,
  ...recallInTab<object>("layout"),
};
/** While the window is crowded, the side bar shows only if asked to, and that isn't remembered. */
let crowded: { sidebar: boolean } | null = null;
/** Likewise the panel, under a tall page. */
let tall: { panel: boolean } | null = null;
const lastFocused = new WeakMap<Element, HTMLElement>();

export function startFrame(): void {
  document.addEventListener("click", (event) => {
    const action = closest(event, "[data-panel-action]")?.dataset.panelAction;
    const area = closest(event, "[data-area]")?.dataset.area;
    if (action === "maximise") maximisePanel();
    if (action === "close") showArea("panel", false);
    if (area) toggleArea(area as Area);
  });
  document.addEventListener("focusin", (event) => {
    const stop = closest(event, STOPS);
    if (stop) lastFocused.set(stop, event.target as HTMLElement);
  });
  addEventListener("resize", showLayout);
  onViewChange(arrange);
  arrange();
}

export function showArea(area: Area, shown = true): void {
  if (area === "sidebar" && crowded) crowded.sidebar = shown;
  else if (area === "panel" && tall) tall.panel = shown;
  else layout[area] = shown;
  if (!(tall ?? layout).panel) layout.maximised = false;
  showLayout();
}

export function toggleArea(area: Area): void {
  showArea(area, Boolean(find(`.${area}`).hidden));
}

export function maximisePanel(maximised = !layout.maximised): void {
  if (maximised === layout.maximised) return;
  layout.maximised = maximised;
  showArea("panel");
}

/** Moves the focus to the next or the previous area, and to where it last was in there. */
export function focusNextArea(step: 1 | -1): void {
  const stops = findAll(STOPS).filter(isShown);
  const here = stops.findIndex((stop) => stop.contains(document.activeElement));
  focusIn(stops.at((here < 0 ? Math.min(step, 0) : here + step) % stops.length));
}

/** The open file or page, else the canvas, else the panel that covers them. */
export function focusPane(preferCanvas = false): void {
  const panes = findAll("#panes > *").filter(isShown);
  if (preferCanvas) lastFocused.delete(find("#canvas-pane"));
  focusIn(panes.at(preferCanvas ? 0 : -1) ?? find(".panel"));
}

function focusIn(stop?: HTMLElement): void {
  if (!stop) return;
  const choices = [
    lastFocused.get(stop),
    ...findAll(".cm-content, flow-canvas, [aria-selected=true], [aria-current=true]", stop),
    ...findAll(":is(button, summary, input, [tabindex]):not(pane-splitter, :disabled)", stop),
  ];
  choices.find((each) => each && isShown(each))?.focus({ preventScroll: true });
}

function showLayout(): void {
  const focused = document.activeElement;
  arrange();
  keepInTab("layout", layout);
  refreshRegions([]);
  if (focused && !isShown(focused)) focusPane();
}

function arrange(): void {
  const isCrowded = innerWidth < ROOMY_PIXELS[view.split ? "split" : "single"];
  crowded = isCrowded ? (crowded ?? { sidebar: false }) : null;
  const isTall = !view.split && TALL_PAGES.includes(view.page?.kind ?? "");
  tall = isTall ? (tall ?? { panel: layout.maximised }) : null;
  layout.maximised &&= (tall ?? layout).panel;
  const pageHasTheRoom = Boolean(view.page && !view.split && view.focus?.kind !== "mode");
  const shown = {
    sidebar: (crowded ?? layout).sidebar,
    panel: (tall ?? layout).panel,
    inspector: layout.inspector && !pageHasTheRoom,
  };
  for (const [area, isOpen] of Object.entries(shown)) {
    find(`.${area}`).hidden = !isOpen;
    document.body.classList.toggle(`no-${area}`, !isOpen);
    find(`[data-area=${area}]`).ariaPressed = String(isOpen);
  }
  find<HTMLButtonElement>("[data-area=inspector]").disabled = pageHasTheRoom;
  document.body.classList.toggle("maximised", layout.maximised);
  for (const button of findAll("[data-panel-action=maximise]")) {
    button.ariaPressed = String(layout.maximised);
  }
  find("#split-button").ariaPressed = String(view.split);
  showChosenViews();
}

function showChosenViews(): void {
  for (const button of findAll("[data-side]")) {
    button.ariaCurrent = String(button.dataset.side === view.side);
  }
  find("#explorer-files").hidden = view.side !== "explorer";
  find("#experiment-lists").hidden = view.side !== "experiments";
  for (const element of findAll("[data-panel]")) {
    const chosen = element.dataset.panel === view.panel;
    if (element.role !== "tab") element.hidden = !chosen;
    else Object.assign(element, { ariaSelected: String(chosen), tabIndex: chosen ? 0 : -1 });
  }
}
