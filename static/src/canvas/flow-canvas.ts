import { closest, find, findAll, isShown } from "../dom";
import { showArea } from "../frame";
import { go } from "../navigation";
import { refreshRegions } from "../regions";
import { onViewChange, setView, view } from "../view";
import { Cursor, proposeDeleting } from "./cursor";
import {
  control,
  entriesOf,
  Marker,
  nodeCard,
  type Part,
  partAt,
  selectedPart,
  selectedPath,
} from "./parts";
import { arrange } from "./placing";
import { followPointer } from "./pointing";
import { Search } from "./search";
import { Viewport, ZOOM_STEP } from "./viewport";

const KEY_PAN = 60;
const ZOOM_KEYS: Record<string, string> = { "+": "in", "=": "in", "-": "out", "0": "fit" };
const MARKS: Record<string, string> = { Equal: "=", Minus: "-" };
const FIELDS = "input, textarea, select, [contenteditable], dialog";

/** Places what the server drew, and adds what needs no server: the selection, search and keys. */
export class FlowCanvas extends HTMLElement {
  private viewport!: Viewport;
  private cursor!: Cursor;
  private search!: Search;
  private readonly selection = new Marker("selected");
  private selected: Part | null = null;
  private hadFocus = false;
  /** What to bring into view once it is drawn: the selection, or a search's match. */
  private wanted: { match?: string } | null = {};
  /** The view as the canvas last followed it. Choosing the same node again makes new objects. */
  private followed = { focus: view.focus, visit: view.visit };
  /** The part that is being clicked. It is in sight, and must stay put for a double click. */
  private clicked: Part | null = null;

  connectedCallback(): void {
    this.viewport = new Viewport(this);
    this.cursor = new Cursor(this, this.viewport);
    this.search = new Search(this, {
      show: (match) => this.want({ match }),
      leave: () => this.cursor.focus(),
    });
    followPointer(this, this.viewport);

    const region = find("#canvas", this);
    region.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
      const shown = this.querySelector<HTMLElement>("#canvas-top")?.dataset.drawing;
      if (shown) ctx.request.headers["Studio-Drawing"] = shown;
    });
    region.addEventListener("htmx:before:swap", () => {
      this.hadFocus = Boolean(partAt(document.activeElement));
    });
    region.addEventListener("htmx:after:swap", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this);
    document.fonts.addEventListener("loadingdone", () => this.draw());
    onViewChange((changed) => {
      // Code that opens beside the canvas takes most of its room.
      if (view.split && (changed.includes("split") || changed.includes("file"))) this.want({});
      this.follow();
    });

    this.addEventListener("click", (event) => this.clickOn(event));
    this.addEventListener("dblclick", (event) => {
      const part = closest(event, ".icon-button") ? null : partAt(event.target);
      if (part) control(part, ".card-place")?.click();
    });
    this.addEventListener("change", ({ target }) => {
      if (target instanceof HTMLSelectElement) chooseScores(target);
    });
    this.addEventListener("keydown", (event) => this.key(event));
    addEventListener("keydown", (event) => this.searchKey(event));
    this.addEventListener("focusin", (event) => this.focused(event));
    this.addEventListener("focusout", ({ relatedTarget }) => {
      if (partAt(relatedTarget)) return;
      this.cursor.connectFrom(null);
      this.say("");
    });
  }

  private draw(): void {
    const world = this.querySelector<HTMLElement>(".world");
    this.classList.toggle("blank", !world);
    const scores = this.querySelector("select");
    const choice = view.run || view.visit ? "run" : view.scores;
    if (scores && scores.value !== choice) scores.value = choice;
    this.markSelection();
    this.cursor.restore();
    this.search.refresh();
    const isPlaced = world !== null && this.offsetWidth > 0 && this.place(world);
    this.classList.toggle("placing", world !== null && !isPlaced);
    if (this.hadFocus && document.activeElement === document.body) this.cursor.focus();
    if (!isPlaced) return;
    this.hadFocus = false;
    this.showWanted();
  }

  private place(world: HTMLElement): boolean {
    const anchor = this.viewport.fitted ? null : this.cursor.part;
    const before = anchor?.getBoundingClientRect();
    if (!arrange(find(".board", world), () => this.draw())) return false;
    // A new layout moves everything, so hold still the part that the user was at.
    const after = anchor?.getBoundingClientRect();
    if (before && after) this.viewport.move(before.x - after.x, before.y - after.y);
    this.viewport.show(world);
    return true;
  }

  private follow(): void {
    const { focus, visit } = this.followed;
    if (focus === view.focus && visit === view.visit) return;
    this.followed = { focus: view.focus, visit: view.visit };
    // A proposed edge takes room, so it is the one selection that the server draws.
    if (focus?.kind === "connect" || view.focus?.kind === "connect") refreshRegions(["proposal"]);
    this.markSelection();
    const isInSight = this.selected && this.selected === this.clicked;
    this.want(isInSight ? null : {});
  }

  private markSelection(): void {
    const press = (pressed: boolean) => {
      const name = this.selected && control(this.selected, ".card-name");
      if (name) name.ariaPressed = String(pressed);
    };
    press(false);
    this.selected = selectedPart(this);
    this.selection.put(this.selected);
    press(true);
  }

  private want(wanted: typeof this.wanted): void {
    this.wanted = wanted;
    // Whoever shows or resizes the canvas for this change goes first.
    if (wanted) requestAnimationFrame(() => this.wanted && this.draw());
  }

  private showWanted(): void {
    if (!this.wanted) return;
    const { match } = this.wanted;
    const path = match ?? selectedPath();
    const part = match === undefined ? this.selected : nodeCard(this, match);
    if (part) {
      if (match === undefined) this.viewport.reveal(part);
      else this.viewport.centre(part);
      if (partAt(document.activeElement)) this.cursor.focus(part);
      else this.cursor.put(part);
      this.wanted = null;
      return;
    }
    if (match === undefined && path === undefined && view.focus?.kind !== "connect") {
      this.wanted = null;
    }
    // It may yet be drawn: inside a subgraph that opens, or by a refresh that is under way.
    const within = entriesOf(this).find((entry) => entry.path === path)?.within ?? [];
    if (within.some((scope) => !view.opened.includes(scope))) {
      setView({ opened: [...new Set([...view.opened, ...within])] }, "amendment");
    }
  }

  private clickOn(event: MouseEvent): void {
    const zoom = closest(event, "[data-zoom]")?.dataset.zoom;
    const label = closest(event, ".edge-label");
    const part = partAt(label ? this.querySelector(`[data-label="${label.id}"]`) : event.target);
    if (zoom) this.zoom(zoom);
    else if (closest(event, "#find-node")) this.openSearch();
    else if (part) {
      if (event.detail) this.cursor.connectFrom(null);
      this.cursor.focus(part);
      this.clicked = part;
      setTimeout(() => (this.clicked = null));
    } else if (!closest(event, "[data-go], .canvas-tools, .notice")) go({ focus: null });
  }

  private zoom(name: string): void {
    if (name === "fit") this.viewport.fit();
    else this.viewport.zoom(name === "in" ? ZOOM_STEP : 1 / ZOOM_STEP);
  }

  private openSearch(): void {
    if (!isShown(this)) go({ file: null });
    this.search.open();
  }

  private focused({ target, relatedTarget }: FocusEvent): void {
    if (target === this && this.matches(":focus-visible")) return this.cursor.focus();
    const part = partAt(target);
    if (!part) return;
    const wasOutside = relatedTarget && !partAt(relatedTarget) && !this.wanted;
    this.cursor.put(part);
    if (!(target as Element).matches(":focus-visible")) return this.say("");
    if (wasOutside) this.viewport.reveal(part);
    this.say(this.cursor.hint);
  }

  private say(hint: string): void {
    const line = find(".canvas-hint", this);
    if (line.textContent !== hint) line.textContent = hint;
  }

  /** `/` works from anywhere but a field. Ctrl+F is the browser's unless the canvas is in use. */
  private searchKey(event: KeyboardEvent): void {
    // Autofill sends a keydown that has no key.
    if (!event.key || event.defaultPrevented || event.isComposing || event.altKey) return;
    const key = latinKey(event);
    const isHere = event.target === document.body || this.contains(event.target as Node);
    const isHeld = event.ctrlKey || event.metaKey;
    const asks = isHeld ? key === "f" && isHere : key === "/" && !closest(event, FIELDS);
    if (!asks || !isShown(this) || !this.querySelector(".world")) return;
    event.preventDefault();
    this.search.open();
  }

  private key(event: KeyboardEvent): void {
    if (event.altKey || closest(event, `${FIELDS}, .canvas-search`)) return;
    const key = latinKey(event);
    const isHeld = event.ctrlKey || event.metaKey;
    if (isHeld ? !this.undoKey(key, event.shiftKey) : !this.plainKey(key, event)) return;
    event.preventDefault();
    event.stopPropagation();
    if (partAt(document.activeElement)) this.say(this.cursor.hint);
  }

  private undoKey(key: string, shift: boolean): boolean {
    const step = { z: shift ? "redo" : "undo", y: "redo" }[key];
    if (step) this.querySelector<HTMLElement>(`#${step}`)?.click();
    return Boolean(step);
  }

  private plainKey(key: string, { shiftKey, target }: KeyboardEvent): boolean {
    const toward = (less: string, more: string) => Number(key === less) - Number(key === more);
    const zoom = ZOOM_KEYS[key];
    if (key.startsWith("Arrow") && shiftKey) {
      this.viewport.glide();
      this.viewport.move(
        KEY_PAN * toward("ArrowLeft", "ArrowRight"),
        KEY_PAN * toward("ArrowUp", "ArrowDown"),
      );
    } else if (partAt(target) && this.cursor.press(key, shiftKey)) return true;
    else if (key.startsWith("Arrow")) this.cursor.focus();
    else if (zoom) this.zoom(zoom);
    else if (key === "n") this.querySelector<HTMLElement>("#add-node")?.click();
    else if (key === "i") focusInspector();
    else if (key === "Escape") this.search.close() || go({ focus: null });
    else if (["Delete", "Backspace"].includes(key) && this.selected) proposeDeleting(this.selected);
    else return false;
    return true;
  }
}

function chooseScores({ value, selectedOptions: [option] }: HTMLSelectElement): void {
  go(value === "run" ? { run: option?.dataset.run } : { run: null, scores: value });
}

function focusInspector(): void {
  showArea("inspector");
  findAll("#inspector :is(button, input, summary):not(:disabled)").find(isShown)?.focus();
}

/** A letter in lower case. With a layout such as Korean, it is the one at that place in Latin. */
function latinKey({ key, code, shiftKey }: KeyboardEvent): string {
  if (/^[ -~]$/.test(key)) return key.toLowerCase();
  if (code === "Slash") return shiftKey ? "?" : "/";
  return code.match(/^(?:Key|Digit)(.)$/)?.[1]?.toLowerCase() ?? MARKS[code] ?? key;
}
