// Finding nodes by their names and their evaluators'.
import { closest, find } from "../dom";
import { type Entry, entriesOf, Marker, nodeCard } from "./parts";

interface Host {
  /** Centres a node, opening the subgraphs around it. */
  show(path: string): void;
  /** Gives the focus back to the drawing. */
  leave(): void;
}

/** Decomposed, a Korean syllable that is still being typed starts the one it will become. */
const fold = (text: string) => text.normalize("NFKD").toLowerCase();

export class Search {
  private matches: Entry[] = [];
  private at = 0;
  private readonly box: HTMLElement;
  private readonly input: HTMLInputElement;
  private readonly matching = new Marker("match");
  private readonly shown = new Marker("found");

  constructor(
    private readonly canvas: HTMLElement,
    private readonly host: Host,
  ) {
    this.box = find(".canvas-search", canvas);
    this.input = find<HTMLInputElement>("input", this.box);
    this.input.addEventListener("input", () => this.restart());
    this.box.addEventListener("keydown", (event) => this.key(event));
    this.box.addEventListener("click", (event) => {
      const step = closest(event, "[data-step]")?.dataset.step;
      if (step) this.step(Number(step));
      else if (closest(event, "[data-close]")) this.close();
    });
  }

  open(): void {
    this.box.hidden = false;
    this.input.focus();
    this.input.select();
    this.refresh();
  }

  /** Follows a change to the drawing, and stays on the same match. */
  refresh(): void {
    if (this.box.hidden) return;
    const current = this.matches[this.at]?.path;
    this.matches = this.search();
    this.at = Math.max(
      this.matches.findIndex(({ path }) => path === current),
      0,
    );
    this.mark();
  }

  /** Returns whether it was open. */
  close(): boolean {
    if (this.box.hidden) return false;
    this.box.hidden = true;
    this.matching.put();
    this.shown.put();
    this.host.leave();
    return true;
  }

  /** In the source's order, but a node of exactly that name first. */
  private search(): Entry[] {
    const query = fold(this.input.value.trim());
    if (!query) return [];
    const texts = ({ name, path, evaluators }: Entry) =>
      query.includes("/") ? [path, ...evaluators] : [name, ...evaluators];
    const isExact = ({ name, path }: Entry) => Number([name, path].map(fold).includes(query));
    return entriesOf(this.canvas)
      .filter((entry) => texts(entry).some((text) => fold(text).includes(query)))
      .sort((first, second) => isExact(second) - isExact(first));
  }

  private restart(): void {
    this.matches = this.search();
    this.at = 0;
    this.step(0);
  }

  private step(by: number): void {
    const count = this.matches.length;
    this.at = count && (this.at + by + count) % count;
    this.mark();
    const match = this.matches[this.at];
    if (match) this.host.show(match.path);
  }

  private mark(): void {
    const cards = new Map<string | undefined, HTMLElement>();
    for (const card of this.canvas.querySelectorAll<HTMLElement>("[data-node]")) {
      cards.set(card.dataset.node, card);
    }
    // A closed subgraph stands for the matches inside it.
    const drawn = ({ path, within }: Entry) => [...within, path].findLast((at) => cards.has(at));
    this.matching.put(...this.matches.map((match) => cards.get(drawn(match))));
    const match = this.matches[this.at];
    this.shown.put(match && nodeCard(this.canvas, match.path));

    const none = this.input.value.trim() ? "No matches" : "";
    const count = match ? `${this.at + 1} of ${this.matches.length}` : none;
    const status = find("[role=status]", this.box);
    if (status.textContent !== count) status.textContent = count;
  }

  private key(event: KeyboardEvent): void {
    if (event.isComposing) return;
    const back = event.key === "ArrowUp" || (event.key === "Enter" && event.shiftKey);
    const steps = ["Enter", "ArrowUp", "ArrowDown"].includes(event.key);
    if (event.key === "Escape") this.close();
    else if (steps && event.target === this.input && !event.ctrlKey && !event.metaKey)
      this.step(back ? -1 : 1);
    else return;
    event.preventDefault();
  }
}
