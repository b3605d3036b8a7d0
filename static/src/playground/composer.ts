// The input of the next run: a form, its JSON, or a chat. Each flow's is remembered.
import { closest, find, findAll, fromTemplate } from "../dom";
import { refreshRegions } from "../regions";
import { keep, recall } from "../storage";
import { onViewChange } from "../view";
import { type Field, fillForm, readForm, Unfit } from "./state-form";

export type Mode = "form" | "json" | "chat";

interface Kept {
  mode: Mode;
  /** Which of `fields` and `text` holds the input, also while the chat is shown. */
  source: "form" | "json";
  fields: Record<string, string>;
  text: string;
}

export class Composer {
  mode: Mode = "form";
  private source: Kept["source"] = "form";
  private flow?: string;
  private recalled = -1;
  private readonly root = find("#composer");
  private readonly raw = find<HTMLTextAreaElement>("[name=input]", this.root);

  constructor() {
    document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
      if (ctx.target?.id === "fields") this.fitToFlow();
    });
    // Until another flow's fields come, a choice here would be made for the wrong flow.
    onViewChange((changed) => changed.includes("flow") && delete this.root.dataset.mode);
    this.root.addEventListener("change", ({ target }) => {
      if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
      if (target.name === "mode") this.choose(target.value as Mode);
      if (target.closest("#recall")) {
        this.set(target.value);
        target.value = "";
      }
    });
    this.root.addEventListener("input", (event) => {
      if (!closest(event, "#run-form")) return;
      this.recalled = -1;
      this.complain();
      this.changed();
    });
    this.root.addEventListener("keydown", (event) => this.recallByKey(event));
  }

  private get fields(): Field[] {
    return findAll<Field>("[data-field]", this.root);
  }

  /** Puts the input where the form sends it from. False if there is none, or it is unfit. */
  prepare(): boolean {
    const isFit = this.mode !== "form" || this.tries(() => (this.raw.value = readForm(this.fields)));
    if (isFit && !this.raw.value.trim()) this.focus();
    return isFit && Boolean(this.raw.value.trim());
  }

  /** The form's fields but the message, as JSON. If one is unfit, the form shows it instead. */
  otherFields(): string | undefined {
    const others = this.fields.filter(({ dataset }) => dataset.kind !== "message");
    try {
      return readForm(others);
    } catch {
      this.choose("form");
      this.tries(() => readForm(others));
      return undefined;
    }
  }

  focus(): void {
    findAll<Field>("textarea, [data-field]", this.root)
      .find((field) => field.checkVisibility())
      ?.focus();
  }

  /** An input that the form can't hold is shown as JSON. */
  set(input: string): void {
    this.raw.value = input;
    this.source = this.mode === "json" || !this.showInForm() ? "json" : "form";
    this.complain();
    this.show(this.source);
  }

  choose(mode: Mode): void {
    const convert = () => {
      if (mode === "form") fillForm(this.fields, this.raw.value);
      else this.raw.value = readForm(this.fields);
    };
    const isFit = mode === "chat" || mode === this.source || this.tries(convert);
    if (isFit && mode !== "chat") this.source = mode;
    this.show(isFit ? mode : this.source);
  }

  private showInForm(): boolean {
    try {
      fillForm(this.fields, this.raw.value);
      return this.fields.length > 0;
    } catch {
      return false;
    }
  }

  private fitToFlow(): void {
    const { flow = "", canChat } = this.root.querySelector<HTMLElement>("[data-flow]")?.dataset ?? {};
    const offered = { form: this.fields.length > 0, json: true, chat: canChat !== undefined };
    const kept = recall<Kept>(`input:${flow}`);
    if (flow !== this.flow) {
      // The first release kept one text for the whole project.
      this.raw.value = kept?.text ?? (this.flow === undefined ? recall<string>("input") : "") ?? "";
      this.source = kept?.source ?? (this.showInForm() ? "form" : "json");
      this.mode = kept?.mode ?? this.source;
      this.flow = flow;
    }
    for (const field of this.fields) field.value ||= kept?.fields[field.dataset.field ?? ""] ?? "";
    for (const radio of findAll<HTMLInputElement>("[name=mode]", this.root)) {
      (radio.parentElement as HTMLElement).hidden = !offered[radio.value as Mode];
    }
    const source = offered.form ? this.source : "json";
    this.show(offered[this.mode] ? this.mode : source, { remember: false });
  }

  private show(mode: Mode, { remember = true } = {}): void {
    this.root.dataset.mode = this.mode = mode;
    find<HTMLInputElement>(`[name=mode][value=${mode}]`, this.root).checked = true;
    for (const part of findAll("[data-modes]", this.root)) {
      part.hidden = !part.dataset.modes?.split(" ").includes(mode);
    }
    this.raw.hidden = mode !== "json";
    this.changed(remember);
    refreshRegions([]);
  }

  private changed(remember = true): void {
    const filled = this.fields.filter((field) => field.value.trim());
    const folded = filled.filter((field) => field.closest("details")).length;
    const note = this.root.querySelector("[data-part=filled]");
    if (note) note.textContent = folded ? `· ${folded} set` : "";
    if (!remember || this.flow === undefined) return;
    const fields = Object.fromEntries(filled.map((field) => [field.dataset.field, field.value]));
    const kept: Kept = { mode: this.mode, source: this.source, fields, text: this.raw.value };
    keep(`input:${this.flow}`, kept);
  }

  /** As in a shell, Up in an empty field goes back through earlier inputs, until one is edited. */
  private recallByKey(event: KeyboardEvent): void {
    const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!step || event.isComposing || !closest(event, "#run-form textarea")) return;
    const typed = this.mode === "form" ? this.fields : [this.raw];
    if (this.recalled < 0 && typed.some((field) => field.value)) return;
    const inputs = findAll<HTMLOptionElement>("#recall option:not([hidden])");
    event.preventDefault();
    this.recalled = Math.min(Math.max(this.recalled + step, -1), inputs.length - 1);
    this.set(inputs[this.recalled]?.value ?? "");
    if (!(event.target as Element).checkVisibility()) this.focus();
  }

  private tries(action: () => unknown): boolean {
    try {
      action();
      this.complain();
      return true;
    } catch (error) {
      if (!(error instanceof Unfit)) throw error;
      this.complain(error);
      return false;
    }
  }

  private complain(problem?: Unfit): void {
    const notice = fromTemplate("problem-template");
    find("p", notice).textContent = problem?.message ?? "";
    find("#run-problem").replaceChildren(problem ? notice : "");
    for (const field of this.fields) field.ariaInvalid = field === problem?.field ? "true" : null;
    problem?.field?.closest("details")?.setAttribute("open", "");
    problem?.field?.focus();
  }
}
