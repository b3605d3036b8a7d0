// A reply from the server may land at any moment. It must not disturb what the user is doing.
import { findAll } from "./dom";
import { refreshAround } from "./regions";

type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const FIELDS = "input:not([type=hidden]), textarea, select";
/** What a browser reports for a key that an input method took. */
export const IME_KEY_CODE = 229;

/** When each field was edited, each request was made, and each form's last reply was asked for. */
const editedAt = new WeakMap<EventTarget, number>();
const askedAt = new WeakMap<object, number>();
const sentAt = new WeakMap<Element, number>();
let moment = 0;
let composing: EventTarget | null = null;
let refocus: (() => void) | undefined;

export function protectTyping(): void {
  addEventListener("keydown", keepKeyForComposition, true);
  addEventListener("compositionstart", ({ target }) => (composing = target), true);
  addEventListener("compositionend", () => (composing = null), true);
  addEventListener("input", ({ target }) => target && editedAt.set(target, ++moment), true);
  document.addEventListener("htmx:config:request", ({ detail }) => {
    askedAt.set(detail.ctx, ++moment);
  });
  document.addEventListener("htmx:before:swap", (event) => {
    const { ctx, tasks } = event.detail;
    const { target, fragment, swapSpec } = tasks.find(({ type }) => type === "main") ?? {};
    refocus = undefined;
    if (!(target instanceof HTMLElement) || swapSpec.style === "none") return;
    const asked = askedAt.get(ctx) ?? 0;
    sentAt.set(ctx.sourceElement, asked);
    keepEdits(target, fragment, asked);
    if (!keepFocusedField(target, fragment)) return event.preventDefault();
    // htmx obeys `autofocus` after every morph, where only the first is meant.
    for (const eager of findAll("[autofocus]", fragment)) {
      if (twinOf(eager, target)) eager.removeAttribute("autofocus");
    }
    refocus = planRefocus(target);
  });
  document.addEventListener("htmx:after:swap", () => {
    refocus?.();
    refocus = undefined;
  });
}

/** The Enter or Escape that ends a composition is the input method's alone. */
function keepKeyForComposition(event: KeyboardEvent): void {
  const isComposing = event.isComposing || event.keyCode === IME_KEY_CODE;
  if (!isComposing || !/Enter|Escape/.test(event.key + event.code)) return;
  event.stopImmediatePropagation();
  // CodeMirror follows its own compositions, and on Android every key looks like one.
  if (event.isComposing && (event.target as Element).matches(FIELDS)) event.preventDefault();
}

/** Writes what the server has not seen yet into its reply, so that the morph changes none of it. */
function keepEdits(target: Element, reply: ParentNode, asked: number): void {
  for (const field of findAll<Field>(FIELDS, target)) {
    // A form that sends itself as one types is ahead of the server until that has been answered.
    const form = field.closest("form[hx-trigger*=input]");
    const seen = form ? (sentAt.get(form) ?? 0) : asked;
    const twin = (editedAt.get(field) ?? 0) > seen && twinOf(field, reply);
    if (!twin) continue;
    if (twin instanceof HTMLSelectElement) {
      for (const option of twin.options) option.defaultSelected = option.value === field.value;
    } else if (twin instanceof HTMLInputElement && ["checkbox", "radio"].includes(twin.type)) {
      twin.defaultChecked = (field as HTMLInputElement).checked;
    } else {
      // A morph resets a field whose default changes. Only some forms have the server echo it.
      const isEchoed = form ?? field.closest("[data-page-options]");
      twin.defaultValue = isEchoed ? field.value : (field as HTMLInputElement).defaultValue;
    }
  }
}

/**
 * A morph keeps an element that has the same id on both sides. Moving one ends its composition all
 * the same, so a reply that would do that is refused, and asked for again afterwards.
 */
function keepFocusedField(target: Element, reply: ParentNode): boolean {
  const field = document.activeElement;
  if (!field?.matches(FIELDS) || !target.contains(field)) return true;
  const twin = twinOf(field, reply);
  if (twin && !twin.id) twin.id = field.id ||= `field-${++moment}`;
  if (composing !== field) return true;
  const staysPut = twin && String(lineage(twin, reply)) === String(lineage(field, target));
  if (staysPut && !twin.matches(":disabled")) return true;
  field.addEventListener("compositionend", () => refreshAround(target), { once: true });
  return false;
}

function lineage(element: Element | null, root: ParentNode): string[] {
  if (!element || element === root) return [];
  return [`${element.tagName}#${element.id}`, ...lineage(element.parentElement, root)];
}

/** The same field of the same form, on the other side of a morph. */
function twinOf<T extends Element>(field: T, among: ParentNode): T | undefined {
  const identity = (each: Element) => [
    each.closest("form")?.getAttribute("id"),
    each.getAttribute("name") ?? each.id,
    each.getAttribute("type"),
    each.matches("[type=checkbox], [type=radio]") && each.getAttribute("value"),
  ];
  const wanted = String(identity(field));
  return findAll<T>(field.tagName, among).find((each) => String(identity(each)) === wanted);
}

/** If a morph takes the focused control away, the focus goes to its like, or to its place. */
function planRefocus(target: HTMLElement): (() => void) | undefined {
  const was = document.activeElement as HTMLElement | null;
  if (!was || was === target || !target.contains(was)) return undefined;
  const controls = () => findAll(`:is(button, summary, a, [tabindex], ${FIELDS})`, target);
  const { id, dataset } = was;
  const [{ go }, index] = [dataset, controls().indexOf(was)];
  return () => {
    const isLost = document.activeElement === document.body || was.matches(":disabled");
    // A list that shifts may also keep the element, and give it another row's meaning.
    if (!isLost && (document.activeElement !== was || was.dataset.go === go)) return;
    const now = controls().filter((each) => each.checkVisibility() && !each.matches(":disabled"));
    const like = now.find((each) => (id ? each.id === id : go && each.dataset.go === go));
    const nearest = now[index] ?? now.at(-1) ?? target.closest<HTMLElement>("[tabindex]");
    (like ?? (isLost ? nearest : null))?.focus({ preventScroll: true });
  };
}
