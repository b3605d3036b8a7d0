// Dragging pans, or connects from a port. The wheel zooms.
import { closest, drag } from "../dom";
import { dragConnection } from "./connecting";
import type { Viewport } from "./viewport";

const DRAG_PIXELS = 4;

export function followPointer(canvas: HTMLElement, viewport: Viewport): void {
  canvas.addEventListener("pointerdown", press);
  canvas.addEventListener("wheel", wheel, { passive: false });

  function press(down: PointerEvent): void {
    if (down.button === 2 || closest(down, ".canvas-tools, .notice")) return;
    const port = closest(down, ".port");
    if (port) dragConnection(port);
    let last = down;
    drag(
      (now) => {
        const distance = Math.hypot(now.clientX - down.clientX, now.clientY - down.clientY);
        if (last === down && distance < DRAG_PIXELS) return;
        if (!port) {
          // With the pointer captured, the browser needn't look for what is under it.
          if (last === down) canvas.setPointerCapture(down.pointerId);
          viewport.glide();
          viewport.move(now.clientX - last.clientX, now.clientY - last.clientY);
        }
        last = now;
      },
      () => last === down || swallowClick(),
    );
  }

  function wheel(event: WheelEvent): void {
    event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    // A pinch arrives as a wheel with Ctrl held, in much smaller steps.
    const amount = Math.min(Math.max(event.deltaY * (event.ctrlKey ? 5 : 1), -120), 120);
    viewport.glide();
    viewport.zoom(Math.exp(-amount / 600), event.clientX - left, event.clientY - top);
  }
}

/** Letting go after a drag is also a click, which would change the selection. */
function swallowClick(): void {
  const swallow = (event: Event) => event.stopPropagation();
  addEventListener("click", swallow, true);
  setTimeout(() => removeEventListener("click", swallow, true));
}
