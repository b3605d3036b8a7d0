// Which part of the drawing is in view, and at what size.
import { find, findAll } from "../dom";

export const ZOOM_STEP = 1.2;
const ZOOM = {
  least: 0.03,
  remote: 0.08,
  far: 0.25,
  legible: 0.6,
  reading: 0.9,
  fitted: 1.1,
  most: 2.5,
};
const MARGIN = 20;
/** The tools lie over the canvas's top and bottom. */
const TOOLS = 44;
const DOT_PITCH = 20;
const SETTLE_MS = 250;

export class Viewport {
  /** Whether the whole flow is being kept in view, as it is until the user moves it. */
  fitted = true;
  private world: HTMLElement | null = null;
  private x = 0;
  private y = 0;
  private scale = 1;
  private least = ZOOM.least;
  private width = 0;
  private height = 0;
  private settling: number | undefined;
  private telling: number | undefined;
  private readonly dots: HTMLElement;
  private readonly percent: Text;

  constructor(private readonly frame: HTMLElement) {
    this.dots = find(".canvas-dots", frame);
    this.percent = find("output", frame).firstChild as Text;
  }

  /** Follows a change to the drawing or the frame. A flow too large to read opens at its top. */
  show(world: HTMLElement): void {
    const isNew = world.id !== this.world?.id;
    const { offsetWidth: width, offsetHeight: height } = this.frame;
    this.x += (width - this.width) / 2;
    Object.assign(this, { world, width, height });
    if (isNew || this.fitted) this.fit();
    else this.apply();
    const first = isNew && this.scale < ZOOM.far && topNode(world);
    if (first) {
      this.centre(first);
      this.move(0, TOOLS - this.y);
    }
  }

  fit(): void {
    this.fitted = true;
    if (!this.world?.offsetWidth) return;
    const { offsetWidth: width, offsetHeight: height } = this.world;
    const notice = this.frame.querySelector<HTMLElement>(".canvas-top .notice");
    const top = notice ? notice.offsetTop + notice.offsetHeight - MARGIN : 0;
    const room = { width: this.width - 2 * MARGIN, height: this.height - top - 2 * TOOLS };
    this.scale = Math.max(Math.min(room.width / width, room.height / height, ZOOM.fitted), 0.001);
    this.least = Math.min(this.scale, ZOOM.least);
    this.x = (this.width - width * this.scale) / 2;
    this.y = (this.height + top - height * this.scale) / 2;
    this.apply();
  }

  move(right: number, down: number): void {
    this.x += right;
    this.y += down;
    this.fitted = false;
    this.apply();
  }

  zoom(factor: number, x = this.width / 2, y = this.height / 2): void {
    const scale = Math.min(Math.max(this.scale * factor, this.least), ZOOM.most);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.move((this.x - x) * growth, (this.y - y) * growth);
  }

  /** During a gesture the browser slides a picture of the drawing, and redraws it sharp after. */
  glide(): void {
    const { world } = this;
    world?.style.setProperty("will-change", "transform");
    clearTimeout(this.settling);
    this.settling = setTimeout(() => {
      this.settling = undefined;
      world?.style.removeProperty("will-change");
      this.apply();
    }, SETTLE_MS);
  }

  /** Puts it in the middle, at a size that can be read. */
  centre(element: Element): void {
    if (this.scale < ZOOM.legible) this.zoom(ZOOM.reading / this.scale);
    const { left, top, width, height } = this.bounds(element);
    this.move(this.width / 2 - left - width / 2, this.height / 2 - top - height / 2);
  }

  /** Moves no more than it takes to read it. What is out of sight goes to the middle. */
  reveal(element: Element): void {
    const { left, top, right, bottom } = this.bounds(element);
    const unseen = right < 0 || bottom < 0 || left > this.width || top > this.height;
    if (unseen || this.scale < ZOOM.legible) return this.centre(element);
    if (this.fitted) return;
    const nudge = (before: number, after: number) => Math.max(before, Math.min(after, 0));
    this.move(
      nudge(MARGIN - left, this.width - MARGIN - right),
      nudge(TOOLS - top, this.height - TOOLS - bottom),
    );
  }

  /** Of a card that is too tall to show whole, such as an open subgraph's, only the head counts. */
  private bounds(element: Element): DOMRect {
    const frame = this.frame.getBoundingClientRect();
    let box = element.getBoundingClientRect();
    if (box.height > this.height - 2 * TOOLS || box.width > this.width) {
      box = element.querySelector(".card-name, .head")?.getBoundingClientRect() ?? box;
    }
    return new DOMRect(box.x - frame.x, box.y - frame.y, box.width, box.height);
  }

  private apply(): void {
    const { x, y, scale } = this;
    this.world?.style.setProperty("transform", `translate(${x}px, ${y}px) scale(${scale})`);
    const offsets = [x, y].map((offset) => `${Math.round(offset) % DOT_PITCH}px`);
    this.dots.style.transform = `translate(${offsets.join()})`;
    // Restyling every card is a jolt, so needless detail stays until a gesture ends.
    for (const level of ["far", "remote"] as const) {
      const applies = scale < ZOOM[level];
      if (!applies || this.settling === undefined) this.frame.classList.toggle(level, applies);
    }
    // New text has the whole page painted again, which a gesture can't afford in every frame.
    if (this.settling === undefined) this.showPercent();
    else this.telling ??= setTimeout(() => this.showPercent(), SETTLE_MS);
  }

  private showPercent(): void {
    this.telling = undefined;
    const percent = `${Math.max(Math.round(this.scale * 100), 1)}%`;
    if (this.percent.data !== percent) this.percent.data = percent;
  }
}

function topNode(world: HTMLElement): HTMLElement | undefined {
  const nodes = findAll(":scope > .board > .node", world);
  return nodes.toSorted((first, second) => first.offsetTop - second.offsetTop)[0];
}
