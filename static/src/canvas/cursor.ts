// The drawing is one tab stop. The cursor is the part that holds it, and what keys act on.
import { find } from "../dom";
import { go } from "../navigation";
import { proposeEdge } from "./connecting";
import { beside, beyond, edgesAt, endOf, inNextRow } from "./neighbours";
import { boardOf, control, handleOf, isEdge, Marker, type Part } from "./parts";
import type { Viewport } from "./viewport";

const HINTS = {
  card: "Enter selects · O opens the code · E edges · C connects · ? all keys",
  edge: "Enter selects · E next edge · ↑ source · ↓ target · Delete removes",
  fixedCard: "Enter selects · O opens the code · ? all keys",
  fixedEdge: "Enter selects · E next edge · ↑ source · ↓ target",
};

export class Cursor {
  private held: Part | null = null;
  /** The card whose edges are being stepped through. */
  private hub: Part | null = null;
  /** The card that a new edge is being led from. */
  private source: Part | null = null;
  private readonly connecting = new Marker("accepting");

  constructor(
    private readonly canvas: HTMLElement,
    private readonly viewport: Viewport,
  ) {}

  get part(): Part | null {
    return this.held;
  }

  put(part: Part | null): void {
    if (this.held && this.held !== part) handleOf(this.held).tabIndex = -1;
    this.held = part;
    if (part) handleOf(part).tabIndex = 0;
    if (part && !isEdge(part)) this.hub = part;
    if (!this.source?.isConnected) this.source = null;
    this.connecting.put(this.source, this.source && part);
  }

  /** After a refresh. If its part is gone, it goes to the card it came from, else to the first. */
  restore(): void {
    const kept = [this.held, this.hub].find((part) => part?.isConnected);
    const first = () => this.canvas.querySelector<HTMLElement>(".card.node");
    this.put(kept ?? first() ?? this.canvas.querySelector<HTMLElement>(".card"));
  }

  focus(part: Part | null | undefined = this.held): void {
    if (!part) return;
    this.put(part);
    handleOf(part).focus({ preventScroll: true });
  }

  get hint(): string {
    if (this.held && isFixed(this.held)) {
      return isEdge(this.held) ? HINTS.fixedEdge : HINTS.fixedCard;
    }
    if (!this.source) return this.held && isEdge(this.held) ? HINTS.edge : HINTS.card;
    const name = this.source.dataset.node ?? "Start";
    return `Connect ${name} to… Arrows choose · Enter confirms · Escape cancels`;
  }

  /** Does what a key means for the part, and returns whether it means anything. */
  press(key: string, shift: boolean): boolean {
    const part = this.held;
    if (!part) return false;
    if (key.startsWith("Arrow")) this.walk(this.toward(part, key));
    else if (key === "Home") this.walk(find(":scope > .start", boardOf(part)));
    else if (key === "End") this.walk(find(":scope > .end", boardOf(part)));
    else if (this.source) return this.pressWhileConnecting(this.source, part, key);
    else if (key === "e") this.walk(this.nextEdge(shift ? -1 : 1));
    else if (key === "o") control(part, ".card-place")?.click();
    else if (key === "s") this.toggleSubgraph(part);
    else if (key === "c" && part.querySelector(":scope > .port")) this.connectFrom(part);
    else if (key === "Delete" || key === "Backspace") proposeDeleting(part);
    else return false;
    return true;
  }

  connectFrom(card: Part | null): void {
    this.source = card;
    this.put(this.held);
  }

  private pressWhileConnecting(source: Part, target: Part, key: string): boolean {
    const confirms = key === "Enter" || key === " ";
    if (!confirms && key !== "Escape") return false;
    if (confirms && !("accepts" in target.dataset)) return true;
    this.connectFrom(null);
    if (confirms) proposeEdge(source, target);
    else this.walk(source);
    return true;
  }

  private toward(part: Part, key: string): Part | undefined {
    const side = key === "ArrowUp" || key === "ArrowLeft" ? -1 : 1;
    if (key === "ArrowLeft" || key === "ArrowRight") {
      return isEdge(part) ? this.nextEdge(side) : beside(part, side);
    }
    if (isEdge(part)) return endOf(part, side < 0 ? "source" : "target");
    // An edge can't leave its subgraph.
    return this.source ? inNextRow(part, side) : beyond(part, side);
  }

  private nextEdge(by: number): Part | undefined {
    const part = this.held as Part;
    const isAtHub = this.hub?.isConnected && edgesAt(this.hub).some((edge) => edge === part);
    if (isEdge(part) && !isAtHub) this.hub = endOf(part, "source") ?? null;
    const edges: Part[] = this.hub ? edgesAt(this.hub) : [];
    const at = edges.indexOf(part);
    return edges.at(at < 0 ? Math.min(by, 0) : (at + by) % edges.length);
  }

  /** From inside a subgraph, it closes that one. */
  private toggleSubgraph(part: Part): void {
    const card = control(part, "[aria-expanded]") ? part : boardOf(part).closest<Part>(".card");
    if (!card) return;
    this.focus(card);
    control(card, "[aria-expanded]")?.click();
  }

  private walk(part: Part | undefined): void {
    this.focus(part);
    if (this.held) this.viewport.reveal(this.held);
  }
}

/** A server's drawing has no shape to edit, so its end takes no edges. */
function isFixed(part: Part): boolean {
  return boardOf(part).querySelector(":scope > .end:not([data-accepts])") !== null;
}

/** A line that stands for several edges is selected instead, and the inspector offers each. */
export function proposeDeleting(part: Part): void {
  const { go: destination, removable } = part.dataset;
  if (!destination || isFixed(part)) return;
  const { focus } = JSON.parse(destination);
  if (!isEdge(part)) go({ focus: { ...focus, kind: "delete" } });
  else if (removable) go({ focus: { ...focus, ...JSON.parse(removable), kind: "disconnect" } });
  else go({ focus });
}
