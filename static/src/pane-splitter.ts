import { drag } from "./dom";
import { keep, recall } from "./storage";

const MIN_PIXELS = 140;
/** Together the two sides leave the editors 420 px, and the activity bar its own. */
const MAX_SIZES = {
  top: "max(140px, 100vh - 260px)",
  left: "max(250px, 0.58 * (100vw - 466px))",
  right: "max(180px, 0.42 * (100vw - 466px))",
};
const KEY_STEP = 24;

/**
 * Resizes its parent by one `edge`, through the CSS variable named in `size`, up to `most`. The
 * size is remembered by `name`, else by the edge. A double click forgets it.
 */
export class PaneSplitter extends HTMLElement {
  private get edge(): keyof typeof MAX_SIZES {
    return this.getAttribute("edge") as keyof typeof MAX_SIZES;
  }

  private get key(): string {
    return `size:${this.getAttribute("name") ?? this.edge}`;
  }

  private get size(): number {
    const pane = this.parentElement as HTMLElement;
    return this.edge === "top" ? pane.offsetHeight : pane.offsetWidth;
  }

  connectedCallback(): void {
    const growth = this.edge === "right" ? 1 : -1;
    const along = (event: PointerEvent) => (this.edge === "top" ? event.clientY : event.clientX);
    this.role = "separator";
    this.ariaOrientation = this.edge === "top" ? "horizontal" : "vertical";
    this.tabIndex = 0;

    const kept = recall<number>(this.key);
    if (kept) this.resize(kept);
    this.ariaValueNow = "0";
    new ResizeObserver(() => this.sayShare()).observe(this.parentElement as HTMLElement);

    this.addEventListener("pointerdown", (down) => {
      down.preventDefault();
      const start = this.size;
      drag((move) => this.resize(start + growth * (along(move) - along(down))));
    });
    this.addEventListener("dblclick", () => {
      document.body.style.removeProperty(this.getAttribute("size") ?? "");
      keep(this.key, undefined);
    });
    this.addEventListener("keydown", ({ key }) => {
      const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
      if (step) this.resize(this.size + growth * step * KEY_STEP);
    });
  }

  private sayShare(): void {
    const whole = this.edge === "top" ? innerHeight : innerWidth;
    this.ariaValueNow = String(Math.round((100 * this.size) / whole));
  }

  private resize(wanted: number): void {
    const size = Math.max(wanted, MIN_PIXELS);
    const most = this.getAttribute("most") ?? MAX_SIZES[this.edge];
    document.body.style.setProperty(this.getAttribute("size") ?? "", `min(${size}px, ${most})`);
    keep(this.key, size);
  }
}
