import { closest, find, findAll, fromTemplate } from "../dom";
import { tick } from "../guide";
import { keyCap } from "../keys";
import { askForPlaces, askForRuns, type Entry, type Place, rank } from "./entries";

const PAGE_STEP = 8;

/**
 * One box that goes anywhere and does anything. The project's places are fetched as it opens and
 * ranked here. Runs are searched by the server and listed last, so a late reply moves nothing.
 */
export class CommandPalette extends HTMLElement {
  private places: Promise<Place[] | undefined> = Promise.resolve([]);
  /** The search for runs that is under way. The next waits for it, and is dropped if outrun. */
  private runs: Promise<Entry[] | undefined> = Promise.resolve([]);
  private entries: Entry[] = [];
  private active = 0;
  /** Counts the searches, so that a reply to an earlier one is known as such. */
  private searches = 0;
  /** Whether `entries` answer what is typed now, and whether Enter came before they did. */
  private isCurrent = false;
  private isChosenEarly = false;

  private get dialog(): HTMLDialogElement {
    return find("dialog", this);
  }

  private get input(): HTMLInputElement {
    return find("input", this);
  }

  connectedCallback(): void {
    find("#palette-button").addEventListener("click", () => this.toggle());
    this.input.addEventListener("input", () => this.search());
    this.input.addEventListener("keydown", (event) => this.key(event));
    this.addEventListener("mousedown", (event) => {
      if (event.target !== this.input) event.preventDefault();
    });
    this.addEventListener("click", (event) => {
      const option = closest(event, "[role=option]");
      if (option) this.choose(this.entries[Number(option.dataset.index)]);
      else if (event.target === this.dialog) this.dialog.close();
    });
  }

  toggle(typed = ""): void {
    if (this.dialog.open) return this.dialog.close();
    this.places = askForPlaces();
    this.input.value = typed;
    this.list([], "Searching…");
    this.dialog.showModal();
    tick("palette");
    void this.search();
  }

  private async search(): Promise<void> {
    const [typed, search] = [this.input.value, ++this.searches];
    const isOutrun = () => search !== this.searches || !this.dialog.open;
    const wantsCommands = typed.trim().startsWith(">");
    this.isCurrent = this.isChosenEarly = false;
    const places = wantsCommands ? [] : await this.places;
    if (isOutrun()) return;
    const ranked = rank(typed, places ?? []);
    this.active = 0;
    if (wantsCommands) return this.answer(ranked, "No command matches.");
    if (ranked.length) this.answer(ranked, "");
    else this.list([], "Searching…");

    const runs = await (this.runs = this.runs.then(() => (isOutrun() ? [] : askForRuns(typed))));
    if (isOutrun()) return;
    const trouble = !places ? "Studio didn't answer" : !runs ? "Runs can't be searched now" : "";
    this.answer([...ranked, ...(runs ?? [])], "Nothing matches.");
    if (trouble) find("[role=status]", this).textContent = `${trouble}, so some may be missing.`;
  }

  private answer(entries: Entry[], ifNone: string): void {
    this.isCurrent = true;
    this.list(entries, entries.length ? "" : ifNone);
    if (this.isChosenEarly) this.choose(entries[0]);
  }

  private key(event: KeyboardEvent): void {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_STEP, PageUp: -PAGE_STEP }[event.key];
    const last = this.entries.length - 1;
    if (step) {
      const wanted = this.active + step;
      const wrapped = wanted < 0 ? last : wanted > last ? 0 : wanted;
      this.activate(Math.abs(step) === 1 ? wrapped : Math.min(Math.max(wanted, 0), last));
    } else if (event.key === "Enter") {
      if (this.isCurrent) this.choose(this.entries[this.active]);
      else this.isChosenEarly = true;
    } else if (event.key !== "Tab") {
      return;
    }
    event.preventDefault();
  }

  private choose(entry?: Entry): void {
    if (!entry) return;
    this.dialog.close();
    entry.run();
  }

  private list(entries: Entry[], message: string): void {
    this.entries = entries;
    const list = find("[role=listbox]", this);
    list.replaceChildren(...entries.map(option));
    list.hidden = !entries.length;
    this.input.ariaExpanded = String(!list.hidden);
    find("[role=status]", this).textContent = message;
    this.activate(this.active);
  }

  private activate(index: number): void {
    this.active = Math.max(index, 0);
    const options = findAll("[role=option]", this);
    options.forEach((each, at) => (each.ariaSelected = String(at === this.active)));
    options[this.active]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", options[this.active]?.id ?? "");
  }
}

function option({ kind, icon, name, detail, keys, at = [] }: Entry, index: number): HTMLElement {
  const row = find("[role=option]", fromTemplate("option-template"));
  row.id = `palette-option-${index}`;
  row.dataset.index = String(index);
  find("i", row).classList.add(`codicon-${icon || "chevron-right"}`);
  find(".label", row).append(...highlighted(name, new Set(at)));
  find(".name", row).textContent = detail;
  find(".kind", row).replaceChildren(keys ? keyCap(keys) : kind);
  return row;
}

function highlighted(name: string, marked: Set<number>): (Node | string)[] {
  const parts: (Node | string)[] = [];
  let start = 0;
  for (let end = 1; end <= name.length; end++) {
    if (end < name.length && marked.has(end) === marked.has(start)) continue;
    const textContent = name.slice(start, end);
    const mark = Object.assign(document.createElement("mark"), { textContent });
    parts.push(marked.has(start) ? mark : textContent);
    start = end;
  }
  return parts;
}
