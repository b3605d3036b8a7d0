// The cards and edges that the server drew, and which of them the view selects.
import { findAll } from "../dom";
import { view } from "../view";
import { edgesOf } from "./placing";

export type Part = HTMLElement | SVGGElement;

/** A node of the flow, drawn or inside a closed subgraph. */
export interface Entry {
  path: string;
  name: string;
  evaluators: string[];
  /** The paths of the subgraphs around it, outermost first. */
  within: string[];
}

export function entriesOf(canvas: Element): Entry[] {
  return JSON.parse(canvas.querySelector<HTMLElement>(".world")?.dataset.index ?? "[]");
}

export function partAt(target: EventTarget | null): Part | null {
  return target instanceof Element ? target.closest<Part>(".world :is(.card, .edge)") : null;
}

export function boardOf(part: Part): HTMLElement {
  return part.closest(".board") as HTMLElement;
}

export function isEdge(part: Part): part is SVGGElement {
  return part instanceof SVGGElement;
}

export function nodeCard(canvas: Element, path: string): HTMLElement | null {
  return canvas.querySelector(`[data-node="${CSS.escape(path)}"]`);
}

/** One of a card's own controls, and none of its subgraph's. */
export function control(card: Part, selector: string): HTMLElement | null {
  return card.querySelector(`:scope > .card-head > ${selector}`);
}

/** What takes the focus for a part. */
export function handleOf(part: Part): Part {
  return control(part, ".card-name") ?? part;
}

export function selectedPath(): string | undefined {
  const { focus, visit } = view;
  if (visit) return visit[0];
  if (focus?.kind !== "node" && focus?.kind !== "delete") return;
  return focus.scope ? `${focus.scope}/${focus.node}` : focus.node;
}

export function selectedPart(canvas: Element): Part | null {
  const path = selectedPath();
  if (path !== undefined) return nodeCard(canvas, path);
  const { kind = "", scope = "", node, target } = view.focus ?? {};
  const board = findAll(".board", canvas).find(({ dataset }) => dataset.scope === scope);
  if (!board || !["edge", "connect", "disconnect"].includes(kind)) return null;
  // Each edge to the unknown has a card of its own.
  const targets = [target, `${target}:${node}`];
  const edges = edgesOf(board).filter(({ dataset }) => dataset.source === node);
  return edges.find(({ dataset }) => targets.includes(dataset.target)) ?? null;
}

/** A class that the page puts on parts, and puts back when a refresh has removed it. */
export class Marker {
  private marked: Element[] = [];

  constructor(private readonly name: string) {}

  put(...parts: (Element | null | undefined)[]): void {
    const now = new Set(parts.filter((part) => part != null));
    for (const part of this.marked) if (!now.has(part)) part.classList.remove(this.name);
    for (const part of now) part.classList.toggle(this.name, true);
    this.marked = [...now];
  }
}
