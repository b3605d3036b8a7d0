// The keys of the queue of scores to label. Each control names its own in `aria-keyshortcuts`.
import { closest, findAll, isShown, isTyping } from "./dom";
import { askedView } from "./regions";
import { view } from "./view";

/** Where a letter has a meaning of its own. */
const ELSEWHERE = "flow-canvas, code-editor, .panel, .inspector, dialog";

class LabelQueue extends HTMLElement {
  private listening?: AbortController;
  /** The score that is still shown while the next one loads. No key is meant for it. */
  private leaving?: { form: Element | null; page: string };

  connectedCallback(): void {
    this.listening = new AbortController();
    const options = { signal: this.listening.signal };
    document.addEventListener("keydown", (event) => this.press(event), options);
    document.addEventListener(
      "htmx:finally:request",
      ({ detail: { ctx } }) => {
        const asked = JSON.stringify(askedView(ctx.request.headers).page);
        const hasMoved = ctx.target?.id === "page" && asked !== this.leaving?.page;
        if (hasMoved || ctx.response?.status !== 200) this.leaving = undefined;
      },
      options,
    );
  }

  disconnectedCallback(): void {
    this.listening?.abort();
  }

  private press(event: KeyboardEvent): void {
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (isChord || event.defaultPrevented || event.isComposing || !event.key) return;
    if (!isShown(this) || closest(event, ELSEWHERE)) return;
    if (closest(event, "label-queue input")) return this.leaveComment(event);
    const letter = letterOf(event);
    const control = findAll("[aria-keyshortcuts]", this).find(
      (each) => each.getAttribute("aria-keyshortcuts") === letter,
    );
    // Choosing a policy leaves the focus in its list, where a letter would choose another.
    if (!control || (isTyping() && !closest(event, "#labelled-policy"))) return;
    event.preventDefault();
    // A key that is held down would label answers that nobody has read.
    if (event.repeat || this.leaving?.form?.isConnected || control.ariaDisabled === "true") return;
    if (control instanceof HTMLInputElement) return control.focus();
    this.leaving = { form: control.closest("form"), page: JSON.stringify(view.page) };
    this.focus({ preventScroll: true });
    this.scrollIntoView({ block: "nearest" });
    control.click();
  }

  /** Enter would press the form's first button, and so label it right. */
  private leaveComment(event: KeyboardEvent): void {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    this.focus({ preventScroll: true });
  }
}

/** Under a layout such as Korean, a key goes by its place. */
function letterOf({ key, code }: KeyboardEvent): string {
  const isLatin = /^[ -~]+$/.test(key) && key !== "Process";
  return (isLatin ? key : code.replace("Key", "")).toLowerCase();
}

customElements.define("label-queue", LabelQueue);
