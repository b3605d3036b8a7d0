/** An element that the page's templates always hold. */
export function find<T extends Element = HTMLElement>(
  selector: string,
  inside: ParentNode = document,
): T {
  const element = inside.querySelector<T>(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return element;
}

export function findAll<T extends Element = HTMLElement>(
  selector: string,
  inside: ParentNode = document,
): T[] {
  return [...inside.querySelectorAll<T>(selector)];
}

export function closest<T extends Element = HTMLElement>(event: Event, selector: string): T | null {
  return event.target instanceof Element ? event.target.closest<T>(selector) : null;
}

export function isShown(element: Element): boolean {
  return element.checkVisibility({ visibilityProperty: true });
}

/** Whether the focus is where a letter's key types the letter. */
export function isTyping(): boolean {
  return Boolean(document.activeElement?.matches(":read-write, select, [role=textbox]"));
}

export function fromTemplate(id: string): DocumentFragment {
  return document.importNode(find<HTMLTemplateElement>(`#${id}`).content, true);
}

/** Follows a pointer until it is released, even outside the window. */
export function drag(
  move: (event: PointerEvent) => void,
  end: (event: PointerEvent) => void = () => {},
): void {
  const dragging = new AbortController();
  const options = { signal: dragging.signal };
  const finish = (event: PointerEvent) => {
    dragging.abort();
    end(event);
  };
  addEventListener("pointermove", move, options);
  addEventListener("pointerup", finish, options);
  addEventListener("pointercancel", finish, options);
}
