// Works out where a board's cards and lines go. It needs no page, so a worker can run it.
import dagre from "@dagrejs/dagre";
import { type Box, type Curve, LOOP_WIDTH, loopCurve, type Point, smoothCurve } from "./curves";
import { backEdges } from "./cycles";

export interface Plan {
  cards: { id: string; width: number; height: number }[];
  edges: { source: string; target: string; width: number; height: number }[];
}

export interface Layout {
  width: number;
  height: number;
  boxes: Box[];
  curves: Curve[];
}

const STUB = 12;

export function layOut({ cards, edges }: Plan): Layout {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 40, edgesep: 44, ranksep: 44, marginx: 4, marginy: 4 });
  // By position: dagre keeps names as object keys, and a node may be called `constructor`.
  const names = new Map(cards.map(({ id }, index) => [id, `n${index}`]));
  const name = (id: string) => names.get(id) ?? "";
  const loops = new Map(
    edges.filter(({ source, target }) => source === target).map((edge) => [edge.source, edge]),
  );
  for (const { id, width, height } of cards) {
    const loop = loops.get(id);
    graph.setNode(name(id), { width: width + (loop ? 2 * (LOOP_WIDTH + loop.width) : 0), height });
  }
  const links = edges.filter(({ source, target }) => source !== target);
  const back = backEdges(links);
  const downward = (edge: Plan["edges"][0]) => {
    const [v, w] = [name(edge.source), name(edge.target)];
    return back.has(edge) ? { v: w, w: v, name: "back" } : { v, w };
  };
  for (const edge of links) {
    graph.setEdge(downward(edge), { width: edge.width, height: edge.height, labelpos: "c" });
  }
  // Without an edge into it, the end would be drawn beside the start.
  if (!edges.some(({ target }) => target === "__end__")) {
    const last = cards.filter(({ id }) => id !== "__end__").at(-1);
    if (last) graph.setEdge(name(last.id), name("__end__"), {});
  }
  dagre.layout(graph);

  // dagre's own size leaves out the lines that go around the cards.
  const bends = graph.edges().flatMap((edge) => graph.edge(edge).points as Point[]);
  const shift = bends.reduce((most, { x }) => Math.max(most, -x), 0);
  for (const point of [...bends, ...graph.nodes().map((node) => graph.node(node) as Point)]) {
    point.x += shift;
  }
  const { width: cardsWidth = 0, height = 0 } = graph.graph();
  const width = bends.reduce((most, { x }) => Math.max(most, x), cardsWidth + shift);

  const boxes = new Map<string, Box>();
  const rowHeights = new Map<number, number>();
  for (const { id, width, height } of cards) {
    const { x, y } = graph.node(name(id)) as Point;
    boxes.set(id, { x, y, width, height });
    rowHeights.set(y, Math.max(rowHeights.get(y) ?? 0, height));
  }
  const curves = edges.map((edge) => {
    const { source, target, width } = edge;
    const [from, to] = [boxes.get(source) as Box, boxes.get(target) as Box];
    if (source === target) return loopCurve(from, width);
    const route = graph.edge(downward(edge)) as Partial<Point> & { points: Point[] };
    const between = route.points.slice(1, -1);
    if (back.has(edge)) between.reverse();
    const { v, w } = downward(edge);
    const isTwoWay = graph.hasEdge(v, w) && graph.hasEdge(v, w, "back");
    // Between neighbouring rows, only a label or a line the other way is worth a detour.
    const detours = between.length > 1 || width || isTwoWay;
    return routeCurve(from, to, detours ? between : [], route.y, rowHeights);
  });
  return { width, height, boxes: [...boxes.values()], curves };
}

/** Lines cross each row of cards straight, and bend only in the gaps between rows. */
function routeCurve(
  from: Box,
  to: Box,
  between: Point[],
  labelY: number | undefined,
  rowHeights: Map<number, number>,
): Curve {
  const down = Math.sign(to.y - from.y) || 1;
  const port = (box: Box, toward: Point, side: number): Point[] => {
    const room = Math.max(box.width / 2 - 18, 0);
    const x = box.x + Math.min(Math.max((toward.x - box.x) * 0.6, -room), room);
    const row = (rowHeights.get(box.y) ?? 0) / 2;
    const stops = [box.height / 2, ...(row > box.height / 2 ? [row] : []), row + STUB];
    return stops.map((distance) => ({ x, y: box.y + side * distance }));
  };
  const through = between.flatMap(({ x, y }) => {
    const half = (rowHeights.get(y) ?? 0) / 2;
    return half ? [-1, 1].map((side) => ({ x, y: y + side * down * half })) : [{ x, y }];
  });
  const points = [
    ...port(from, between[0] ?? to, down),
    ...through,
    ...port(to, between.at(-1) ?? from, -down).reverse(),
  ];
  const distances = points.map(({ y }) => Math.abs(y - (labelY ?? 0)));
  return smoothCurve(points, distances.indexOf(Math.min(...distances)));
}
