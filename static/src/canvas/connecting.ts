// Dragging from a card's port to another card proposes an edge.
import { drag, find } from "../dom";
import { go } from "../navigation";
import { boardOf, type Part } from "./parts";

export function proposeEdge(source: Part, target: Part): void {
  const { scope } = boardOf(source).dataset;
  go({ focus: { kind: "connect", scope, node: source.dataset.id, target: target.dataset.id } });
}

export function dragConnection(port: HTMLElement): void {
  const source = port.closest(".card") as HTMLElement;
  const board = source.parentElement as HTMLElement;
  const line = document.createElementNS("http://www.w3.org/2000/svg", "path");
  line.classList.add("connecting");
  find(":scope > .edges", board).append(line);

  const onBoard = (clientX: number, clientY: number) => {
    const { left, top, width } = board.getBoundingClientRect();
    const scale = width / board.offsetWidth;
    return [(clientX - left) / scale, (clientY - top) / scale] as const;
  };
  const { left, top, width, height } = port.getBoundingClientRect();
  const [x0, y0] = onBoard(left + width / 2, top + height / 2);
  let target: HTMLElement | undefined;

  drag(
    ({ clientX, clientY }) => {
      const [x, y] = onBoard(clientX, clientY);
      line.setAttribute("d", `M${x0} ${y0}C${x0} ${y0 + 40} ${x} ${y - 40} ${x} ${y}`);
      target?.classList.remove("accepting");
      target = (document.elementsFromPoint(clientX, clientY) as HTMLElement[]).find(
        (card) => card !== source && card.parentElement === board && "accepts" in card.dataset,
      );
      target?.classList.add("accepting");
    },
    ({ type }) => {
      line.remove();
      target?.classList.remove("accepting");
      if (target && type !== "pointercancel") proposeEdge(source, target);
    },
  );
}
