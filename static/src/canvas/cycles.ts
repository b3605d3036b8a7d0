// dagre breaks a cycle wherever its search meets it, which can turn a whole loop upside down.

interface Ends {
  source: string;
  target: string;
}

/** The edges to draw upwards: of each cycle, the one that leads furthest back toward the start. */
export function backEdges<Edge extends Ends>(edges: Edge[]): Set<Edge> {
  const onward = new Map<string, string[]>();
  const add = (from: string, to: string) => onward.get(from)?.push(to) ?? onward.set(from, [to]);
  for (const { source, target } of edges) add(source, target);
  const depths = distances("__start__", onward);
  const depth = (id: string) => depths.get(id) ?? edges.length;
  const rise = ({ source, target }: Edge) => depth(source) - depth(target);

  const back = new Set<Edge>();
  onward.clear();
  for (const edge of edges.toSorted((first, second) => rise(first) - rise(second))) {
    const { source, target } = edge;
    // Edges that lead away from the start come first, and can't make a cycle among themselves.
    if (rise(edge) >= 0 && distances(target, onward).has(source)) {
      back.add(edge);
      add(target, source);
    } else {
      add(source, target);
    }
  }
  return back;
}

function distances(from: string, onward: Map<string, string[]>): Map<string, number> {
  const found = new Map([[from, 0]]);
  for (const [id, distance] of found) {
    for (const next of onward.get(id) ?? []) if (!found.has(next)) found.set(next, distance + 1);
  }
  return found;
}
