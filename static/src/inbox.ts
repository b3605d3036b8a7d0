// The review inbox: its keys, what is typed in it, and keeping one key press to one decision.
import { closest, find, findAll, isTyping } from "./dom";
import { keyCap } from "./keys";
import { go } from "./navigation";
import { toast } from "./prompts";
import { askedView, refreshAround } from "./regions";
import { keep, recall } from "./storage";
import { onViewChange, setView, view } from "./view";

/** A second tap of the key must not decide the review that has only just come up. */
const SETTLING_MS = 350;

let shownId: string | undefined;
let hasDecided = false;
/** Whether the inbox was opened, and so takes the focus once it is drawn. */
let isEntering = true;
/** The draft that had the focus when a reply was about to be drawn. */
let typingIn: string | undefined;
let wasInReview = false;

const isOpen = () => view.page?.kind === "inbox";
const shown = () => document.querySelector<HTMLElement>("#inbox .review");
const field = (form: Element, name: string) =>
  form.querySelector<HTMLTextAreaElement>(`[name=${name}]`);

export function startInbox(): void {
  const page = find("#page");
  page.addEventListener("click", onClick, { capture: true });
  page.addEventListener("keydown", onKey);
  page.addEventListener("input", (event) => {
    const typed = closest<HTMLTextAreaElement>(event, "[data-draft]");
    if (typed) keepDraft(typed, typed.value === typed.defaultValue ? undefined : typed.value);
  });
  // Ctrl+Enter. Beside a mere comment, it would not be clear which decision is meant.
  page.addEventListener("submit", (event) => {
    const form = closest(event, "form.decision");
    if (!form) return;
    event.preventDefault();
    if (form.matches(".editing") && isTyping()) find("[data-decides=approve]", form).click();
    else shown()?.focus({ preventScroll: true });
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    const form = (ctx.sourceElement as Element).closest("form.decision");
    if (form) settle(form, ctx.response?.status === 200);
  });
  document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
    if (ctx.target !== page) return;
    const focused = document.activeElement as HTMLElement | null;
    typingIn = focused?.dataset.draft;
    wasInReview = Boolean(focused?.closest(".review"));
  });
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    const isCurrent = () =>
      JSON.stringify(askedView(ctx.request.headers).page) === JSON.stringify(view.page);
    if (ctx.target === page && isOpen()) arrive(isCurrent());
  });
  document.addEventListener("click", (event) => {
    if (closest(event, "#inbox-button") && isOpen()) (shown() ?? page).focus();
  });
  onViewChange((changed) => {
    if (changed.includes("page") && !document.activeElement?.closest("#inbox")) isEntering = true;
  });
}

/** For the table of keys. `false` means that the key is not the inbox's just now. */
export function pressInInbox(key: string, event?: KeyboardEvent): boolean {
  if (!document.activeElement?.closest("#inbox")) return false;
  const form = document.querySelector("#inbox form.decision");
  if (!form || event?.repeat) return true;
  if (key === "c") field(form, "comment")?.focus();
  else if (key === "e") edit(form);
  else find(`[data-decides=${key === "a" ? "approve" : "reject"}]`, form).click();
  return true;
}

/** Shows the next or the previous review or, past the end of a page, turns it. */
export function stepInInbox(step: number): boolean {
  if (!document.activeElement?.closest("#inbox")) return false;
  const rows = findAll("#inbox-rows .row");
  const here = rows.findIndex(isChosen);
  const row = rows[here < 0 ? 0 : here + step];
  if (row) {
    if (document.activeElement.closest("#inbox-rows")) row.focus();
    row.scrollIntoView({ block: "nearest" });
    go(JSON.parse(row.dataset.go ?? "{}"));
  } else {
    document.querySelector<HTMLElement>(`#pager-${step > 0 ? 3 : 2}[aria-disabled=false]`)?.click();
  }
  return true;
}

function isChosen({ dataset }: HTMLElement): boolean {
  const { review, from = dataset.from } = view.page?.options ?? {};
  return dataset.review === review && dataset.from === from;
}

function onKey(event: KeyboardEvent): void {
  if (!closest(event, "form.decision, .unsent")) return;
  if (event.key === "Escape" && isTyping()) shown()?.focus({ preventScroll: true });
  if (event.repeat && event.key === "Enter" && closest(event, "button")) event.preventDefault();
}

function onClick(event: MouseEvent): void {
  const form = closest(event, "form.decision");
  if (!form) return;
  const edits = closest(event, "[data-edits]")?.dataset.edits;
  if (edits === "start") edit(form);
  if (edits === "discard") discardEdit(form);
  if (!closest(event, "[data-decides]")) return;
  // Just after j or k, the review that is drawn is no longer the one that is meant.
  const isMeant = isChosen(find("#inbox .review"));
  if (isMeant && form.ariaBusy !== "true") setBusy(form, true);
  else event.stopPropagation();
}

function setBusy(form: Element, isBusy: boolean): void {
  form.ariaBusy = String(isBusy);
  for (const button of findAll("[data-decides]", form)) button.ariaDisabled = String(isBusy);
}

function settle(form: Element, isRecorded: boolean): void {
  if (isRecorded) {
    for (const typed of findAll("[data-draft]", form)) keepDraft(typed, undefined);
    hasDecided = true;
    shown()?.focus({ preventScroll: true });
  } else {
    setBusy(form, false);
  }
  refreshAround(find("#page"));
}

function edit(form: Element): void {
  const text = field(form, "text");
  if (!text) return toast("This has no text to edit. Approve it as it is, or reject it.");
  setEditing(form, text, true);
  text.focus();
}

function discardEdit(form: Element): void {
  const text = field(form, "text");
  if (!text) return;
  text.value = text.defaultValue;
  keepDraft(text, undefined);
  shown()?.focus({ preventScroll: true });
  setEditing(form, text, false);
}

/** A disabled field isn't sent, so an answer that was never edited keeps its exact characters. */
function setEditing(form: Element, text: HTMLTextAreaElement, isEditing: boolean): void {
  text.disabled = !form.classList.toggle("editing", isEditing);
}

function keepDraft(typed: HTMLElement, value: string | undefined): void {
  keep(`review:${typed.dataset.draft}`, value, sessionStorage);
}

function restoreDrafts(): void {
  for (const typed of findAll<HTMLTextAreaElement>("#inbox [data-draft]")) {
    const draft = recall<string>(`review:${typed.dataset.draft}`, sessionStorage);
    const isInUse = typed.dataset.draft === typingIn;
    const unsent = typed.closest<HTMLElement>(".unsent");
    if (unsent && (draft !== undefined || isInUse)) unsent.hidden = typed.hidden = false;
    // Someone else decided in mid-word. The rest of the word must not be taken for keys.
    if (unsent && isInUse) typed.focus();
    if (draft === undefined || typed.value !== typed.defaultValue) continue;
    typed.value = draft;
    if (typed.form && typed.name === "text") setEditing(typed.form, typed, true);
  }
}

function arrive(isCurrent: boolean): void {
  const review = shown();
  const form = review?.querySelector("form.decision");
  restoreDrafts();
  form?.querySelector(".if-editing kbd")?.replaceChildren(keyCap("Ctrl+Enter").textContent ?? "");
  const isAnother = review?.id !== shownId;
  if (isAnother) {
    if (form && hasDecided) {
      setBusy(form, true);
      setTimeout(() => setBusy(form, false), SETTLING_MS);
    }
    hasDecided = false;
    document.querySelector("#inbox-rows [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }
  shownId = review?.id;
  const focused = document.activeElement;
  const isLost = focused === document.body || focused?.matches("#page, #inbox");
  const movesOn = isAnother && wasInReview && !focused?.closest(".unsent");
  if ((isEntering && !isTyping()) || isLost || movesOn) {
    (review ?? document.querySelector<HTMLElement>("#inbox"))?.focus({ preventScroll: true });
  }
  // Named in the view, it stays put when the queue changes.
  if (isCurrent && review && view.page && !isChosen(review)) {
    const { review: id = "", from = "" } = review.dataset;
    const options = { ...view.page.options, review: id, from };
    setView({ page: { ...view.page, options } }, "amendment");
  }
  isEntering = false;
}
