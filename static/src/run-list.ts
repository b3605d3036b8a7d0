// Selecting runs. The selection outlasts refreshes, paging and searching, so any two can be compared.
import { closest, find, findAll } from "./dom";
import { go } from "./navigation";
import { toast } from "./prompts";
import { onViewChange, view } from "./view";

const DELETE_ROUTE = "/_ui/runs/delete";
const PRUNE_ROUTE = "/_ui/runs/prune";

/** Each selected run's id, and its place in the order in which runs began. */
const selected = new Map<string, number>();
let lastToggled: string | undefined;

export function startRunList(): void {
  const page = find("#page");
  page.addEventListener("click", onClick);
  page.addEventListener("keydown", onKey);
  // Firefox clicks a button when Space is released, whatever became of the keydown.
  page.addEventListener("keyup", (event) => {
    if (event.key === " " && closest(event, "#run-list [data-item]")) event.preventDefault();
  });
  page.addEventListener("htmx:config:request", ({ target, detail: { ctx } }) => {
    if (target !== document.querySelector("#delete-runs")) return;
    for (const id of selected.keys()) (ctx.request.body as FormData).append("run", id);
  });
  document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
    const { action, body } = ctx.request;
    if (ctx.response?.status !== 200) return;
    // A long prune must not call back someone who has gone elsewhere meanwhile.
    if (action === PRUNE_ROUTE && isPruning()) find("#stop-pruning").click();
    if (action !== DELETE_ROUTE) return;
    for (const id of (body as URLSearchParams).getAll("run")) selected.delete(id);
    show();
  });
  page.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    if (ctx.request.action === PRUNE_ROUTE) toast("Pruning…");
  });
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (ctx.target === page) show();
  });
  onViewChange((changed) => {
    if (isPruning() || (changed.includes("flow") && !view.page?.options?.flows)) selected.clear();
    show();
  });
}

function isPruning(): boolean {
  return view.page?.options?.prune !== undefined;
}

function rows(): HTMLElement[] {
  return findAll("#page .run-table > li");
}

function onClick(event: MouseEvent): void {
  const row = closest(event, "#run-list li:has(input)");
  const box = closest<HTMLInputElement>(event, "#run-list input[type=checkbox]");
  if (box) row ? toggle(row, event.shiftKey) : select(rows(), box.checked);
  else if (closest(event, "#clear-selection")) clear();
  else if (closest(event, "#compare-runs")) compare();
}

/** Letters go by their place too, so that they work under a Korean layout. */
function onKey(event: KeyboardEvent): void {
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  if (isChord || event.isComposing || !closest(event, "#run-list")) return;
  const isLatin = /^[ -~]+$/.test(event.key) && event.key !== "Process";
  const key = isLatin ? event.key : event.code.replace("Key", "");
  const row = closest(event, "li");
  if (closest(event, "#run-filters")) {
    if (event.key !== "ArrowDown" || !closest(event, "#runs-search")) return;
    rows()[0]?.querySelector("button")?.focus();
  } else if (row && (key.toLowerCase() === "x" || (key === " " && closest(event, "button")))) {
    toggle(row, event.shiftKey);
  } else if (key.toLowerCase() === "c" && selected.size) compare();
  else if (key === "Escape" && selected.size) clear();
  else if (key === "Delete" && selected.size) find("#delete-runs").click();
  else if (key === "/") find("#runs-search").focus();
  else return;
  event.preventDefault();
}

function toggle(row: HTMLElement, fromLast: boolean): void {
  const all = rows();
  const [here, last] = [all.indexOf(row), all.findIndex((each) => idOf(each) === lastToggled)];
  const from = fromLast && last >= 0 ? last : here;
  lastToggled = idOf(row);
  select(all.slice(Math.min(from, here), Math.max(from, here) + 1), !selected.has(lastToggled));
}

function select(some: HTMLElement[], chosen: boolean): void {
  for (const row of some) {
    if (chosen) selected.set(idOf(row), Number(row.dataset.number));
    else selected.delete(idOf(row));
  }
  show();
}

function clear(): void {
  if (document.activeElement?.closest("#selection")) find("#select-page").focus();
  selected.clear();
  show();
}

/** The older run is the baseline. */
function compare(): void {
  const [a, b, ...more] = [...selected].sort((x, y) => x[1] - y[1]).map(([id]) => id);
  if (a && b && !more.length) go({ page: { kind: "compare", options: { a, b } } });
  else toast("Select exactly two runs to compare.");
}

function show(): void {
  const all = rows();
  for (const row of all) {
    find("button", row).ariaCurrent = String(idOf(row) === view.run);
    const box = row.querySelector("input");
    if (box) box.checked = selected.has(idOf(row));
  }
  const bar = document.querySelector<HTMLElement>("#selection");
  if (!bar) return;
  const [count, here] = [selected.size, all.filter((row) => selected.has(idOf(row))).length];
  const elsewhere = count > here ? `, ${count - here} not on this page` : "";
  bar.hidden = !count;
  find("[role=status]", bar).textContent = `${count} selected${elsewhere}`;
  find("#compare-runs").ariaDisabled = String(count !== 2);
  const what = count === 1 ? "1 run, with its" : `${count} runs, with their`;
  const question = `Delete ${what} visits and scores? This can’t be undone.`;
  find("#delete-runs").setAttribute("hx-confirm", question);
  Object.assign(find("#select-page"), {
    checked: here > 0 && here === all.length,
    indeterminate: here > 0 && here < all.length,
  });
}

function idOf(row: HTMLElement): string {
  return row.dataset.run ?? "";
}
