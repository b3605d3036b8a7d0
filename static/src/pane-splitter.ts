import { drag } from "./dom";
import { keep, recall } from "./storage";

const MIN_PIXELS = 140;
const MAX_SHARE = { top: 0.8, left: 0.45, right: 0.35 };
const KEY_STEP = 24;

/** Resizes its parent by one `edge`, through the CSS variable named in `size`. */
export class PaneSplitter extends HTMLElement {
  private get edge(): keyof typeof MAX_SHARE {
    return this.getAttribute("edge") as keyof typeof MAX_SHARE;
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

    const kept = recall<number>(`size:${this.edge}`);
    if (kept) this.resize(kept);
    this.ariaValueNow = "0";
    new ResizeObserver(() => this.sayShare()).observe(this.parentElement as HTMLElement);

    this.addEventListener("pointerdown", (down) => {
      down.preventDefault();
      const start = this.size;
      drag((move) => this.resize(start + growth * (along(move) - along(down))));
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
    const most = `${MAX_SHARE[this.edge] * 100}${this.edge === "top" ? "vh" : "vw"}`;
    document.body.style.setProperty(this.getAttribute("size") ?? "", `min(${size}px, ${most})`);
    keep(`size:${this.edge}`, size);
  }
}
