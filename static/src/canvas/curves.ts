export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Curve {
  line: string;
  head: string;
  label: Point;
}

const HEAD_LENGTH = 8;
const HEAD_WIDTH = 4.5;
export const LOOP_WIDTH = 34;

const at = ({ x, y }: Point) => `${x.toFixed(1)} ${y.toFixed(1)}`;

function mix(...parts: [Point, number][]): Point {
  const total = parts.reduce((sum, [, weight]) => sum + weight, 0);
  const mean = (axis: "x" | "y") =>
    parts.reduce((sum, [point, weight]) => sum + point[axis] * weight, 0) / total;
  return { x: mean("x"), y: mean("y") };
}

/** An arrowhead with its tip at `tip`, pointing along the unit vector `to`. */
function head(tip: Point, to: Point): string {
  const corner = (side: number) => ({
    x: tip.x - to.x * HEAD_LENGTH + to.y * side * HEAD_WIDTH,
    y: tip.y - to.y * HEAD_LENGTH + to.x * side * HEAD_WIDTH,
  });
  return `M${at(tip)}L${at(corner(1))}L${at(corner(-1))}Z`;
}

/** A B-spline from the first point to the last. The label sits beside the point `labelled`. */
export function smoothCurve(points: Point[], labelled: number): Curve {
  const tip = points.at(-1) as Point;
  const down = Math.sign(tip.y - (points.at(-2) as Point).y) || 1;
  const guides = [...points.slice(0, -1), { x: tip.x, y: tip.y - down * (HEAD_LENGTH - 1) }];
  const guide = (index: number) => guides[Math.min(Math.max(index, 0), guides.length - 1)] as Point;
  const on = (index: number) =>
    mix([guide(index - 1), 1], [guide(index), 4], [guide(index + 1), 1]);

  let line = `M${at(guide(0))}`;
  for (let index = 0; index <= guides.length; index++) {
    const [from, to] = [guide(index - 1), guide(index)];
    line += `C${at(mix([from, 2], [to, 1]))} ${at(mix([from, 1], [to, 2]))} ${at(on(index))}`;
  }
  return { line, head: head(tip, { x: 0, y: down }), label: on(labelled) };
}

/** A node's edge to itself, on its right side. `box` is given by its centre. */
export function loopCurve(box: Box, labelWidth: number): Curve {
  const x = box.x + box.width / 2;
  const [from, to] = [
    { x, y: box.y + 9 },
    { x, y: box.y - 9 },
  ];
  const bend = (point: Point, y: number) => at({ x: x + LOOP_WIDTH + 6, y: point.y + y });
  return {
    line: `M${at(from)}C${bend(from, 12)} ${bend(to, -6)} ${at({ ...to, x: x + HEAD_LENGTH - 1 })}`,
    head: head(to, { x: -1, y: 0 }),
    label: { x: x + LOOP_WIDTH + labelWidth / 2, y: box.y },
  };
}
