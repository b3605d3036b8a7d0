import { closest, drag, find } from "../dom";
import { go } from "../navigation";
import { view } from "../view";
import { dragConnection } from "./connecting";
import { arrange } from "./layout";

const ZOOM = { least: 0.03, most: 2.5, step: 1.2, fitted: 1.1 };
const MARGIN = 20;
const DRAG_PIXELS = 4;
const KEY_PAN = 60;

/** Pans and zooms what the server drew. It keeps the whole flow in view until the user moves it. */
export class FlowCanvas extends HTMLElement {
  private x = 0;
  private y = 0;
  private scale = 1;
  private fitted = true;
  private world: HTMLElement | null = null;
  private selected: Element | null = null;
  private readonly swaps = new MutationObserver(() => this.draw());

  connectedCallback(): void {
    const changes = { subtree: true, childList: true, characterData: true, attributeFilter: ["d"] };
    this.swaps.observe(find("#canvas", this), changes);
    new ResizeObserver(() => this.draw()).observe(this);
    void document.fonts.ready.then(() => this.draw());
    this.addEventListener("pointerdown", (event) => this.press(event));
    this.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.addEventListener("keydown", (event) => this.key(event));
    this.addEventListener("focusin", (event) =>
      this.bringIntoView(closest(event, ".world :focus-visible")),
    );
    this.addEventListener("click", (event) => {
      const zoom = closest(event, "[data-zoom]")?.dataset.zoom;
      if (zoom) this.zoomButton(zoom);
      else if (!closest(event, "[data-go], .card, .canvas-tools, .notice")) go({ focus: null });
    });
  }

  private draw(): void {
    const world = this.querySelector<HTMLElement>(".world");
    if (world?.id !== this.world?.id) this.fitted = true;
    this.world = world;
    if (world && this.offsetWidth) {
      arrange(find(".board", world));
      if (this.fitted) this.fit();
      else this.move(0, 0);
      const selected = world.querySelector(".card.selected > .card-head");
      if (selected !== this.selected) this.bringIntoView(selected);
      this.selected = selected;
    }
    this.swaps.takeRecords();
  }

  private fit(): void {
    if (!this.world) return;
    const { offsetWidth: width, offsetHeight: height } = this.world;
    const top = this.querySelector<HTMLElement>(".canvas-top .notice")?.offsetHeight ?? 0;
    const room = {
      width: this.offsetWidth - 2 * MARGIN,
      height: this.offsetHeight - top - 2 * MARGIN,
    };
    this.scale = Math.max(
      Math.min(room.width / width, room.height / height, ZOOM.fitted),
      ZOOM.least,
    );
    this.x = (this.offsetWidth - width * this.scale) / 2;
    this.y = (this.offsetHeight + top - height * this.scale) / 2;
    this.move(0, 0);
    this.fitted = true;
  }

  private move(right: number, down: number): void {
    this.x += right;
    this.y += down;
    this.fitted = false;
    this.style.setProperty("background-position", `${this.x}px ${this.y}px`);
    const transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    this.world?.style.setProperty("transform", transform);
    find("output", this).textContent = `${Math.round(this.scale * 100)}%`;
  }

  private zoom(factor: number, x = this.offsetWidth / 2, y = this.offsetHeight / 2): void {
    const scale = Math.min(Math.max(this.scale * factor, ZOOM.least), ZOOM.most);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.move((this.x - x) * growth, (this.y - y) * growth);
  }

  private zoomButton(name: string): void {
    if (name === "fit") this.fit();
    else this.zoom(name === "in" ? ZOOM.step : 1 / ZOOM.step);
  }

  private wheel(event: WheelEvent): void {
    event.preventDefault();
    const { left, top } = this.getBoundingClientRect();
    // A pinch arrives as a wheel with Ctrl held, in much smaller steps.
    const amount = Math.min(Math.max(event.deltaY * (event.ctrlKey ? 5 : 1), -120), 120);
    this.zoom(Math.exp(-amount / 600), event.clientX - left, event.clientY - top);
  }

  private press(down: PointerEvent): void {
    if (down.button === 2 || closest(down, ".canvas-tools, .notice")) return;
    const port = closest(down, ".port");
    if (port) dragConnection(port);
    let last = down;
    drag(
      (now) => {
        const distance = Math.hypot(now.clientX - down.clientX, now.clientY - down.clientY);
        if (last === down && distance < DRAG_PIXELS) return;
        if (!port) this.move(now.clientX - last.clientX, now.clientY - last.clientY);
        last = now;
      },
      () => last === down || this.swallowClick(),
    );
  }

  /** Letting go after a drag is also a click, which would change the selection. */
  private swallowClick(): void {
    const swallow = (event: Event) => event.stopPropagation();
    addEventListener("click", swallow, true);
    setTimeout(() => removeEventListener("click", swallow, true));
  }

  private key(event: KeyboardEvent): void {
    const { key, shiftKey } = event;
    const { focus } = view;
    if (event.ctrlKey || event.metaKey) {
      const step = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
      if (!step) return;
      this.querySelector<HTMLElement>(`#${step}`)?.click();
    } else if (["+", "=", "-", "0"].includes(key)) {
      this.zoomButton({ "-": "out", "0": "fit" }[key] ?? "in");
    } else if (key.startsWith("Arrow")) {
      const toward = (less: string, more: string) => Number(key === less) - Number(key === more);
      this.move(
        KEY_PAN * toward("ArrowLeft", "ArrowRight"),
        KEY_PAN * toward("ArrowUp", "ArrowDown"),
      );
    } else if (key === "Escape") {
      go({ focus: null });
    } else if (["Delete", "Backspace"].includes(key) && focus?.kind === "node") {
      go({ focus: { ...focus, kind: "delete" } });
    } else if (["Delete", "Backspace"].includes(key) && focus?.kind === "edge") {
      document.querySelector<HTMLElement>("#inspector .actions [data-go]")?.click();
    } else {
      return;
    }
    event.preventDefault();
  }

  private bringIntoView(control: Element | null): void {
    if (!control) return;
    const [box, frame] = [control.getBoundingClientRect(), this.getBoundingClientRect()];
    const right = Math.max(
      frame.left + MARGIN - box.left,
      Math.min(frame.right - MARGIN - box.right, 0),
    );
    const down = Math.max(
      frame.top + MARGIN - box.top,
      Math.min(frame.bottom - MARGIN - box.bottom, 0),
    );
    if (right || down) this.move(right, down);
  }
}
