// Moving the focus along a list, or along a row of tabs.
import { find, findAll, isShown } from "./dom";

const ITEMS = "[data-list] [data-item], .rows :is(button, summary, a).row, .picker .row";
const CONTROLS = "button:enabled, a[href], summary, input:enabled, [tabindex]";

/** Whether the focus moved, or would have but for the list's end. */
export function stepInList(step: number): boolean {
  const focused = document.activeElement;
  const item = focused?.closest<HTMLElement>(ITEMS);
  // The side bar's lists read as one.
  const list = item?.closest(".sidebar") ?? item?.closest("[data-list], .rows, .picker");
  if (!item || !list) return false;
  const items = itemsIn(list);
  focusItem(items[Math.min(Math.max(items.indexOf(item) + step, 0), items.length - 1)]);
  return true;
}

/** From outside a list, this goes to the nearest one. */
export function stepInAnyList(step: number): void {
  if (stepInList(step)) return;
  const area = document.activeElement?.closest("[data-follows], .sidebar, .panel, .inspector");
  const places = [area, area?.closest(".panel"), find("#page"), find(".sidebar")];
  const items = places.map((place) => (place ? itemsIn(place) : [])).find(({ length }) => length);
  const current = items?.find((item) => item.ariaCurrent === "true");
  focusItem(current ?? items?.[0]);
}

export function stepInTabs(step: number): boolean {
  const focused = document.activeElement as HTMLElement | null;
  const row = focused?.role === "tab" && focused.closest("editor-tabs, [role=tablist]");
  if (!focused || !row) return false;
  const tabs = findAll("[role=tab]", row);
  const wanted = Number.isFinite(step) ? (tabs.indexOf(focused) + step) % tabs.length : -(step > 0);
  tabs.at(wanted)?.focus();
  return true;
}

function itemsIn(list: Element): HTMLElement[] {
  return findAll(ITEMS, list).filter((item) => isShown(item) && !item.matches(":disabled"));
}

function focusItem(item?: HTMLElement): void {
  if (!item) return;
  const control = item.matches(CONTROLS) ? item : findAll(CONTROLS, item).find(isShown);
  if (!control) item.tabIndex = -1;
  (control ?? item).focus({ preventScroll: true });
  item.scrollIntoView({ block: "nearest" });
}
