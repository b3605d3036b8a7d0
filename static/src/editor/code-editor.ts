import { MergeView } from "@codemirror/merge";
import { type ChangeSet, EditorState, Transaction } from "@codemirror/state";
import { EditorView, scrollPastEnd } from "@codemirror/view";
import { closest, find, findAll, fromTemplate } from "../dom";
import { ask, toast } from "../prompts";
import { assistance } from "./assistance";
import { carried, changesBetween, startInDraft } from "./differences";
import { KeptDraft } from "./draft";
import { type DiskFile, readFile, Refusal, saveFile } from "./files";
import { lenses } from "./lenses";
import { markRefusal, reviewAgain } from "./review";
import { editorSetup } from "./setup";

const PHRASES = { "Revert this chunk": "Copy this into your draft" };

/** One open file. What is typed is kept in the browser until it is saved or discarded. */
export class CodeEditor extends HTMLElement {
  path = "";
  private editor?: EditorView;
  private merge?: MergeView;
  /** The file that the text was made from, and the file as last seen. `null` is no file. */
  private base: DiskFile | null = null;
  private disk: DiskFile | null = null;
  private refusal?: Refusal;
  private kept?: KeptDraft;
  private typedAt = 0;
  /** Reads and saves take turns, so that a slow reply never overwrites a newer one. */
  private turn: Promise<void> = Promise.resolve();

  get dirty(): boolean {
    return this.editor !== undefined && this.text !== this.base?.text;
  }

  get conflicted(): boolean {
    return this.disk?.checksum !== this.base?.checksum;
  }

  get atRisk(): boolean {
    return this.dirty && !this.kept?.outlastsTheTab;
  }

  private get text(): string {
    return this.editor?.state.doc.toString() ?? "";
  }

  /** Where the user types: the draft's side of a merge, if one is open. */
  get shown(): EditorView | undefined {
    return this.merge?.b ?? this.editor;
  }

  connectedCallback(): void {
    this.append(fromTemplate("editor-template"));
    this.piece("path").textContent = this.path;
    this.addEventListener("keydown", ({ repeat, timeStamp }) => {
      if (!repeat) this.typedAt = timeStamp;
    });
    this.addEventListener("click", (event) => {
      const action = closest(event, "[data-action]")?.dataset.action;
      if (action === "save") this.save(this.merge && this.disk);
      if (action === "merge") this.inTurn(async () => this.showBoth());
      if (action === "keep-both") this.inTurn(async () => this.keepBoth());
      // The merge view's arrows act on a press of the mouse, which a key doesn't send.
      const arrow = event.detail === 0 && closest(event, ".cm-merge-revert button");
      if (arrow) {
        arrow.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
        this.merge?.b.focus();
      }
      if (action === "reload" || action === "take-disk") void this.reload();
    });
    this.kept = new KeptDraft(this.path, () => this.takeDraft());
    this.takeDraft();
  }

  /** Without a draft, the text goes back to what the last one was made from. */
  private takeDraft(): void {
    const draft = this.kept?.draft;
    if (draft) this.base = this.disk = draft.base;
    if (draft || this.editor) this.setText(draft?.text ?? this.base?.text ?? "");
    this.render();
    this.checkDisk();
  }

  disconnectedCallback(): void {
    this.kept?.close();
    this.merge?.destroy();
    this.editor?.destroy();
  }

  /** `counted` says whose line it is. */
  async reveal(line?: number, counted: "shown" | "saved" = "shown"): Promise<void> {
    const askedAt = performance.now();
    await this.turn;
    this.render();
    // A draft shows before its file is read, and whoever is typing by now must not be moved.
    if (this.typedAt > askedAt) return;
    if (line) this.select(line, counted === "saved" ? this.disk?.text : undefined);
    this.shown?.focus();
  }

  /** A clean editor follows the disk. One with a draft is flagged instead. */
  checkDisk(): void {
    this.inTurn(async () => {
      const seen = this.disk?.checksum;
      const disk = (this.disk = await readFile(this.path));
      if (!disk && !this.editor) throw new Refusal("not_found", `There is no file ${this.path}.`);
      if (disk && (!this.dirty || [this.text, this.base?.text].includes(disk.text))) {
        if (this.dirty) this.base = disk;
        else this.takeDisk();
        this.closeMerge();
      } else if (this.merge && disk?.checksum !== seen) {
        this.showBoth();
      }
      if (!this.dirty || this.refusal?.code === "offline") this.refusal = undefined;
    });
  }

  /** A habit of pressing the key twice must not settle a conflict. */
  saveByKey(): void {
    if (this.merge) find("[data-action=save]", this).focus();
    else this.save();
  }

  /** `merged` is the version that the draft was merged with, if it was. */
  private save(merged?: DiskFile | null): void {
    this.inTurn(async () => {
      if (!this.editor) return;
      const base = merged ?? (this.disk && this.base);
      this.refusal = undefined;
      try {
        this.base = this.disk = await saveFile(this.path, this.text, base ?? null);
        this.closeMerge();
      } catch (error) {
        if (!(error instanceof Refusal && error.code === "conflict")) throw error;
        this.disk = await readFile(this.path);
        this.showBoth();
      }
    });
  }

  async mayDiscard(): Promise<boolean> {
    return !this.dirty || ask(`Discard your unsaved changes to ${this.path}?`, "Discard changes");
  }

  private async reload(): Promise<void> {
    if (!(await this.mayDiscard())) return;
    this.inTurn(async () => {
      this.disk = await readFile(this.path);
      if (!this.disk) throw new Refusal("not_found", `There is no file ${this.path}.`);
      this.refusal = undefined;
      this.closeMerge();
      this.takeDisk();
      await fetch("/_ui/reload", { method: "POST" });
      toast(`Read ${this.path} again.`);
    });
  }

  private inTurn(action: () => Promise<void>): void {
    this.turn = this.turn
      .then(action)
      .catch((error) => {
        this.refusal = error instanceof Refusal ? error : new Refusal("failed", String(error));
        markRefusal(this.shown, this.refusal);
      })
      .then(() => {
        this.changed();
        reviewAgain(this.shown);
      });
  }

  private takeDisk(): void {
    this.base = this.disk;
    this.setText(this.disk?.text ?? "");
  }

  private setText(text: string): void {
    this.editor ??= new EditorView({
      parent: this.piece("text"),
      doc: text,
      extensions: [
        assistance(this, () => this.forgetMistake()),
        lenses,
        scrollPastEnd(),
        editorSetup(this.path, text, this.path),
        EditorView.updateListener.of(({ docChanged }) => docChanged && this.changed()),
      ],
    });
    const changes = changesBetween(this.text, text);
    this.editor.dispatch({ changes, annotations: Transaction.userEvent.of("reload") });
  }

  /** The disk's changes as they apply to the draft, unless both changed the same lines. */
  private get incoming(): ChangeSet | undefined {
    const { base, disk } = this;
    return base && disk && this.conflicted ? carried(base.text, disk.text, this.text) : undefined;
  }

  private keepBoth(): void {
    const changes = this.incoming;
    if (!changes) return;
    this.closeMerge();
    this.base = this.disk;
    this.editor?.dispatch({ changes });
    this.render();
    this.editor?.focus();
  }

  private showBoth(): void {
    const hadFocus = this.contains(document.activeElement);
    this.closeMerge();
    if (!this.disk || !this.conflicted) return;
    const { text } = this;
    const side = (label: string) => [editorSetup(this.path, text, label), EditorView.lineWrapping];
    const follow = EditorView.updateListener.of(({ docChanged, changes }) => {
      if (docChanged) this.editor?.dispatch({ changes });
    });
    this.merge = new MergeView({
      parent: this.piece("merge"),
      a: {
        doc: this.disk.text,
        extensions: [
          side("On disk"),
          EditorState.readOnly.of(true),
          EditorState.phrases.of(PHRASES),
        ],
      },
      b: {
        doc: text,
        extensions: [assistance(this, () => this.forgetMistake()), side("Your draft"), follow],
      },
      revertControls: "a-to-b",
      collapseUnchanged: { margin: 3, minSize: 6 },
    });
    this.render();
    if (hadFocus) this.merge.b.focus();
  }

  private closeMerge(): void {
    this.merge?.destroy();
    this.merge = undefined;
  }

  private select(line: number, saved = this.text): void {
    const editor = this.shown;
    if (!editor) return;
    const from = startInDraft(saved, editor.state.doc, line);
    const effects = EditorView.scrollIntoView(from, { y: "center" });
    editor.dispatch({ selection: { anchor: from }, effects });
  }

  private forgetMistake(): void {
    if (!this.refusal?.line) return;
    this.refusal = undefined;
    this.render();
  }

  private changed(): void {
    if (!this.isConnected) return;
    this.kept?.set(this.dirty ? { text: this.text, base: this.base } : undefined);
    if (!this.dirty && this.editor && this.refusal?.line) this.refusal = undefined;
    this.render();
    this.dispatchEvent(new Event("editor-state", { bubbles: true }));
  }

  private render(): void {
    const button = (action: string) => find<HTMLButtonElement>(`[data-action=${action}]`, this);
    this.piece("state").textContent = this.state();
    button("save").textContent = this.merge ? "Save merged draft" : "Save";
    button("save").disabled = !this.editor || !(this.dirty || this.conflicted);
    button("merge").hidden = !this.conflicted || !this.disk || Boolean(this.merge);
    button("keep-both").hidden = !this.incoming;
    button("take-disk").hidden = !this.conflicted || !this.disk;
    this.piece("text").hidden = Boolean(this.merge);
    for (const part of findAll("[data-part=merge], [data-part=heads]", this))
      part.hidden = !this.merge;

    const [message, severity] = [this.message(), this.refusal ? "error" : "warning"];
    this.piece("notice").hidden = !message;
    this.piece("notice").className = `notice ${severity}`;
    find("i", this.piece("notice")).className = `codicon codicon-${severity}`;
    this.piece("message").textContent = message;
  }

  private state(): string {
    if (!this.editor) return this.refusal ? "" : "Loading…";
    return this.dirty ? "Unsaved changes" : this.disk ? "Saved" : "Deleted";
  }

  private message(): string {
    const { refusal } = this;
    if (refusal) {
      const place = refusal.line ? `Line ${refusal.line}: ` : "";
      const kept = this.dirty ? " The file on disk is unchanged, and your draft is kept." : "";
      return `${place}${refusal.message.replace(/(?<![.?])$/, ".")}${kept}`;
    }
    if (this.merge) {
      return "Conflict: this file changed on disk. Copy what you want into your draft with the arrows, then save.";
    }
    if (!this.conflicted) return "";
    return this.disk
      ? "This file changed on disk while you were editing it. Your draft is kept."
      : "This file was deleted on disk. Saving creates it again.";
  }

  private piece(name: string): HTMLElement {
    return find(`[data-part=${name}]`, this);
  }
}
