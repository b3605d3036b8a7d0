// Measures a board's cards, and puts them and their lines where the layout says.
import { find, findAll } from "../dom";
import type { Box, Curve } from "./curves";
import { type Layout, layOut, type Plan } from "./layout";

/** With more cards and edges than this, dagre would hold up the page, so a worker runs it. */
const QUICK_PARTS = 60;

const layouts = new WeakMap<Element, { plan: string; layout: Layout }>();
const placed = new WeakMap<Element, Box | Curve>();
let worker: Worker | undefined;
let working = false;

/** Returns whether all is in place. If it isn't, `again` is called once there is more to place. */
export function arrange(board: HTMLElement, again: () => void): boolean {
  // An open subgraph decides the size of its card, so it goes first.
  const inner = findAll(":scope > .card > .card-inside > .board", board);
  if (!inner.every((each) => arrange(each, again))) return false;
  const cards = cardsOf(board);
  const edges = edgesOf(board);
  const labels = edges.map((edge) => document.getElementById(edge.dataset.label ?? ""));
  const plan: Plan = {
    cards: cards.map((card) => ({ id: card.dataset.id ?? "", ...size(card) })),
    edges: edges.map(({ dataset: { source = "", target = "" } }, index) => ({
      source,
      target,
      ...size(labels[index]),
    })),
  };
  const layout = layoutOf(board, plan, again);
  if (!layout) return false;

  board.style.width = `${layout.width}px`;
  board.style.height = `${layout.height}px`;
  layout.boxes.forEach((box, index) => {
    const card = cards[index] as HTMLElement;
    if (moves(card, box)) centre(card, box);
  });
  layout.curves.forEach((curve, index) => {
    const [edge, label] = [edges[index] as SVGGElement, labels[index]];
    if (moves(edge, curve)) {
      find(".reach", edge).setAttribute("d", curve.line);
      find(".line", edge).setAttribute("d", curve.line);
      find(".head", edge).setAttribute("d", curve.head);
    }
    if (label && moves(label, curve)) {
      centre(label, { ...(plan.edges[index] as Plan["edges"][0]), ...curve.label });
    }
  });
  return true;
}

export function cardsOf(board: Element): HTMLElement[] {
  return [...board.children].filter((child): child is HTMLElement => child.matches(".card"));
}

export function edgesOf(board: Element): SVGGElement[] {
  return findAll<SVGGElement>(".edge", find(".edges", board));
}

/** A card's size and its centre on its own board, once it is placed. */
export function boxOf(card: Element): Box {
  return (placed.get(card) as Box | undefined) ?? { x: 0, y: 0, width: 0, height: 0 };
}

function layoutOf(board: Element, plan: Plan, again: () => void): Layout | undefined {
  const signature = JSON.stringify(plan);
  const known = layouts.get(board);
  if (known?.plan === signature) return known.layout;
  const keep = (layout: Layout) => layouts.set(board, { plan: signature, layout }) && layout;
  if (plan.cards.length + plan.edges.length <= QUICK_PARTS) return keep(layOut(plan));
  // One at a time: when this one is done, the board is measured afresh.
  if (working) return;
  working = true;
  const finish = (layout: Layout) => {
    working = false;
    keep(layout);
    again();
  };
  worker ??= new Worker("/static/layout.js");
  worker.onmessage = ({ data }) => finish(data);
  // It couldn't load, or a long chain outgrew its stack, which is smaller than the page's.
  worker.onerror = (event) => {
    event.preventDefault();
    worker?.terminate();
    worker = undefined;
    working = false;
    finish(layOut(plan));
  };
  worker.postMessage(plan);
}

function size(element?: HTMLElement | null): { width: number; height: number } {
  return { width: element?.offsetWidth ?? 0, height: element?.offsetHeight ?? 0 };
}

function moves(element: Element, place: Box | Curve): boolean {
  const before = placed.get(element);
  placed.set(element, place);
  return before !== place;
}

/** Not with `translate`, which makes each card a separate job for the browser in every frame. */
function centre(element: HTMLElement, { x, y, width, height }: Box): void {
  element.style.left = `${Math.round(x - width / 2)}px`;
  element.style.top = `${Math.round(y - height / 2)}px`;
}
