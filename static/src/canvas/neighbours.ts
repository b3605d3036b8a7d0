// Where an arrow key leads. Cards lie in rows, so every one can be reached.
import { boardOf, type Part } from "./parts";
import { boxOf, cardsOf, edgesOf } from "./placing";

/** The next card in the row, else the nearest one on that side. `side` is -1 or 1. */
export function beside(card: Part, side: number): HTMLElement | undefined {
  const from = boxOf(card);
  const ahead = cardsOf(boardOf(card)).filter((other) => (boxOf(other).x - from.x) * side > 1);
  const inRow = ahead.filter((other) => boxOf(other).y === from.y);
  const clear = ahead.filter((other) => Math.abs(boxOf(other).x - from.x) > from.width / 4);
  return nearest(card, inRow.length ? inRow : clear);
}

/** A card of the next row, a connected one if there is any. Open subgraphs are walked through. */
export function beyond(card: Part, side: number, mayEnter = true): HTMLElement | undefined {
  const inside = mayEnter && side > 0 && card.querySelector<HTMLElement>(".start");
  if (inside) return inside;
  const next = inNextRow(card, side);
  const outer = boardOf(card).closest<HTMLElement>(".card");
  if (next || !outer) return next;
  return side < 0 ? outer : beyond(outer, side, false);
}

export function inNextRow(card: Part, side: number): HTMLElement | undefined {
  const distance = (other: Element) => (boxOf(other).y - boxOf(card).y) * side;
  const ahead = cardsOf(boardOf(card)).filter((other) => distance(other) > 0);
  const closest = Math.min(...ahead.map(distance));
  const row = ahead.filter((other) => distance(other) === closest);
  const linked = new Set(edgesAt(card).flatMap(({ dataset }) => [dataset.source, dataset.target]));
  const connected = row.filter(({ dataset }) => linked.has(dataset.id));
  return nearest(card, connected.length ? connected : row);
}

/** Those that leave it, then those that arrive. */
export function edgesAt(card: Part): SVGGElement[] {
  const edges = edgesOf(boardOf(card));
  const at = (end: string) => edges.filter(({ dataset }) => dataset[end] === card.dataset.id);
  return [...new Set([...at("source"), ...at("target")])];
}

export function endOf(edge: Part, end: "source" | "target"): HTMLElement | undefined {
  return cardsOf(boardOf(edge)).find(({ dataset }) => dataset.id === edge.dataset[end]);
}

function nearest(card: Part, others: HTMLElement[]): HTMLElement | undefined {
  const { x, y } = boxOf(card);
  const distance = (other: Element) => Math.hypot(boxOf(other).x - x, boxOf(other).y - y);
  return others.toSorted((first, second) => distance(first) - distance(second))[0];
}
