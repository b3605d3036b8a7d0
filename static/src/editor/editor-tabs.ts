import { closest, find, findAll, fromTemplate } from "../dom";
import { inspectorSave, saveInspector } from "../inspector";
import { type Destination, go } from "../navigation";
import { keepInTab, recallInTab } from "../storage";
import { onViewChange, type Page, pageKey, view } from "../view";
import { CodeEditor } from "./code-editor";
import { draftedPaths } from "./draft";

/** Each kind of page's icon, and its title if that isn't its subject. */
const PAGES: Record<string, [icon: string, title?: string]> = {
  judge: ["law", "Judge"],
  inbox: ["inbox", "Inbox"],
  labels: ["tag", "Labels"],
  runs: ["list-unordered", "Runs"],
  compare: ["diff", "Compare runs"],
  experiments: ["beaker", "Experiments"],
  cases: ["json", "Cases"],
  "dataset-run": ["checklist", "Dataset run"],
  "dataset-compare": ["git-compare", "Compare dataset runs"],
  evaluator: ["graph"],
  verification: ["verified", "Verification"],
};

const TITLE = document.title;

/** The row of tabs, and which pane shows: the canvas, a file, a version of one, or a page. */
export class EditorTabs extends HTMLElement {
  private readonly editors = new Map<string, CodeEditor>();

  connectedCallback(): void {
    for (const { file, version, of, page } of recallInTab<Destination[]>("tabs") ?? []) {
      if (page) this.openPage(page);
      if (file) this.openFile(file);
      if (version) this.openVersion(version, of ?? "");
    }
    for (const path of draftedPaths()) this.openFile(path);

    const close = (event: Event) => this.close(closest(event, ".tab"));
    this.addEventListener("click", (event) => closest(event, ".close") && close(event));
    this.addEventListener("auxclick", (event) => event.button === 1 && close(event));
    this.addEventListener("keydown", (event) => event.key === "Delete" && close(event));
    document.addEventListener("editor-state", () => this.showStates());
    addEventListener("beforeunload", (event) => {
      if ([...this.editors.values()].some((editor) => editor.atRisk)) event.preventDefault();
    });
    onViewChange(() => this.showChosen());
    // The row narrows after a tab is chosen, when the inspector comes back.
    new ResizeObserver(() => this.revealChosen()).observe(this);
    this.listTabs();
    this.showChosen();
  }

  get shownEditor(): CodeEditor | undefined {
    return this.editors.get(view.file ?? "");
  }

  /** Where each tab after the canvas's leads. */
  get destinations(): Destination[] {
    return findAll(".tab:has(.close)", this).map(destination);
  }

  /** Beside the canvas, a file and a node's settings may both be unsaved. The focus says which. */
  save(): void {
    if (this.closest("[inert]")) return;
    const focused = (selector: string) => document.activeElement?.closest(selector);
    const meansNode = focused(".inspector") || (focused("flow-canvas") && inspectorSave());
    if (this.shownEditor && !(view.split && view.focus && meansNode)) this.shownEditor.saveByKey();
    else saveInspector();
  }

  closeChosen(): void {
    void this.close(find(".chosen", this));
  }

  async closeAll(): Promise<void> {
    go({ file: null });
    for (const tab of findAll(".tab", this)) await this.close(tab);
  }

  closeVersion(version: number): void {
    this.removeTab(this.tab(`version:${version}`));
  }

  private openFile(path: string): void {
    if (this.editors.has(path)) return;
    const editor = Object.assign(new CodeEditor(), { path, hidden: true });
    this.editors.set(path, editor);
    this.addTab(`file:${path}`, "file-code", fileName(path), path, { file: path });
    find("#panes").append(editor);
  }

  private openVersion(version: number, path: string): void {
    if (this.tab(`version:${version}`)) return;
    const [label, title] = [
      `${fileName(path)} (version ${version})`,
      `${path}, version ${version}`,
    ];
    this.addTab(`version:${version}`, "history", label, title, { version, of: path });
  }

  private openPage(page: Page): void {
    const [icon, name] = (Object.hasOwn(PAGES, page.kind) && PAGES[page.kind]) || ["preview"];
    const title = name ?? (page.subject || page.kind);
    const tab = this.tab(pageKey(page));
    if (!tab) return this.addTab(pageKey(page), icon, title, title, { page });
    find("[role=tab]", tab).dataset.go = JSON.stringify({ page });
    this.keepTabs();
  }

  private tab(key: string): HTMLElement | undefined {
    return findAll(".tab", this).find((tab) => tab.dataset.key === key);
  }

  private addTab(key: string, icon: string, label: string, title: string, to: Destination): void {
    const tab = find(".tab", fromTemplate("tab-template"));
    Object.assign(tab, { title }).dataset.key = key;
    find("[role=tab]", tab).dataset.go = JSON.stringify(to);
    find("[role=tab] i", tab).classList.add(`codicon-${icon}`);
    find("[role=tab] span", tab).textContent = label;
    find(".close", tab).ariaLabel = `Close ${title}`;
    this.append(tab);
    this.keepTabs();
  }

  private async close(tab: HTMLElement | null): Promise<void> {
    if (!tab?.querySelector(".close")) return;
    const editor = this.editors.get(destination(tab).file ?? "");
    if (editor) {
      if (!(await editor.mayDiscard())) return;
      this.editors.delete(editor.path);
      editor.remove();
    }
    this.removeTab(tab);
  }

  private removeTab(tab?: HTMLElement): void {
    const neighbour = tab?.classList.contains("chosen") && tab.previousElementSibling;
    const hadFocus = tab?.contains(document.activeElement);
    tab?.remove();
    this.keepTabs();
    if (neighbour) go(destination(neighbour));
    if (hadFocus) find(".chosen [role=tab]", this).focus();
  }

  private keepTabs(): void {
    keepInTab("tabs", findAll(".tab", this).map(destination));
    this.listTabs();
  }

  private listTabs(): void {
    const ids = findAll("[role=tab]", this).map((tab, index) => (tab.id = `editor-tab-${index}`));
    find("[role=tablist]", this).setAttribute("aria-owns", ids.join(" "));
  }

  private showChosen(): void {
    if (view.file) this.openFile(view.file);
    if (view.version) this.openVersion(view.version, view.of ?? "");
    if (view.page) this.openPage(view.page);
    const chosen = view.version
      ? `version:${view.version}`
      : view.file
        ? `file:${view.file}`
        : pageKey(view.page) || "canvas";
    for (const tab of findAll(".tab", this)) {
      const isChosen = tab.classList.toggle("chosen", tab.dataset.key === chosen);
      find("[role=tab]", tab).ariaSelected = String(isChosen);
      for (const button of findAll("button", tab)) button.tabIndex = isChosen ? 0 : -1;
    }
    this.revealChosen();
    const isBeside = document.body.classList.toggle("split", view.split && chosen !== "canvas");
    find("#canvas-pane").hidden = find("flow-canvas").hidden = chosen !== "canvas" && !isBeside;
    find("#page-pane").hidden = !view.page;
    find("#version-pane").hidden = !view.version;
    for (const [path, editor] of this.editors) editor.hidden = chosen !== `file:${path}`;
    this.showTitle();
  }

  private revealChosen(): void {
    this.querySelector(".chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  private showTitle(): void {
    const label = find(".chosen [role=tab] span", this).textContent;
    const subject = find(".chosen", this).dataset.key === "canvas" ? view.focus?.node : label;
    document.title = subject ? `${subject} · ${TITLE}` : TITLE;
  }

  private showStates(): void {
    for (const [path, editor] of this.editors) {
      const tab = this.tab(`file:${path}`);
      tab?.classList.toggle("dirty", editor.dirty);
      tab?.classList.toggle("conflicted", editor.conflicted);
    }
  }
}

function destination(tab: Element): Destination {
  return JSON.parse(find("[role=tab]", tab).dataset.go ?? "{}");
}

function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
