import { closest, find, findAll, fromTemplate } from "../dom";
import { saveInspector } from "../inspector";
import { type Destination, go } from "../navigation";
import { keepInTab, recallInTab } from "../storage";
import { onViewChange, type Page, view } from "../view";
import { CodeEditor } from "./code-editor";
import { draftedPaths } from "./draft";

/** Each kind of page's icon, and its title if that isn't its subject. */
const PAGES: Record<string, [icon: string, title?: string]> = {
  runs: ["list-unordered", "Runs"],
  compare: ["diff", "Compare runs"],
  evaluator: ["graph"],
  trial: ["beaker", "Try on recent runs"],
};

/** The row of tabs, and which pane shows: the canvas, a file, or a version of one. */
export class EditorTabs extends HTMLElement {
  private readonly editors = new Map<string, CodeEditor>();

  connectedCallback(): void {
    for (const { file, version, of, page } of recallInTab<Destination[]>("tabs") ?? []) {
      if (page) this.openPage(page);
      if (file) this.openFile(file);
      if (version) this.openVersion(version, of ?? "");
    }
    for (const path of draftedPaths()) this.openFile(path);
    if (view.file) this.openFile(view.file);
    if (view.version) this.openVersion(view.version, "");

    this.addEventListener("click", (event) => closest(event, ".close") && this.close(event));
    this.addEventListener("auxclick", (event) => event.button === 1 && this.close(event));
    document.addEventListener("editor-state", () => this.showStates());
    addEventListener("keydown", (event) => {
      if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (view.file) this.editors.get(view.file)?.saveByKey();
      else saveInspector();
    });
    addEventListener("beforeunload", (event) => {
      if ([...this.editors.values()].some((editor) => editor.atRisk)) event.preventDefault();
    });
    onViewChange(() => this.showChosen());
    this.listTabs();
    this.showChosen();
  }

  openFile(path: string): CodeEditor {
    let editor = this.editors.get(path);
    if (!editor) {
      editor = Object.assign(new CodeEditor(), { path, hidden: true });
      this.editors.set(path, editor);
      this.addTab(`file:${path}`, "file-code", fileName(path), path, { file: path });
      find("#panes").append(editor);
    }
    return editor;
  }

  openVersion(version: number, path: string): void {
    if (this.tab(`version:${version}`)) return;
    const [label, title] = [
      `${fileName(path)} (version ${version})`,
      `${path}, version ${version}`,
    ];
    this.addTab(`version:${version}`, "history", label, title, { version, of: path });
  }

  openPage(page: Page): void {
    const [icon, title] = PAGES[page.kind] ?? ["preview", page.kind];
    const tab = this.tab(pageKey(page));
    if (tab) find("[role=tab]", tab).dataset.go = JSON.stringify({ page });
    else this.addTab(pageKey(page), icon, title ?? page.subject ?? "", title ?? "", { page });
  }

  closeVersion(version: number): void {
    this.removeTab(this.tab(`version:${version}`));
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

  private async close(event: Event): Promise<void> {
    const tab = closest(event, ".tab:has(.close)");
    if (!tab) return;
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
    tab?.remove();
    this.keepTabs();
    if (neighbour) go(destination(neighbour));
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
    const chosen = view.version
      ? `version:${view.version}`
      : view.file
        ? `file:${view.file}`
        : view.page
          ? pageKey(view.page)
          : "canvas";
    for (const tab of findAll(".tab", this)) {
      const isChosen = tab.classList.toggle("chosen", tab.dataset.key === chosen);
      find("[role=tab]", tab).ariaSelected = String(isChosen);
      if (isChosen) tab.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    find("flow-canvas").hidden = chosen !== "canvas";
    find("#page-pane").hidden = !view.page;
    find("#version-pane").hidden = !view.version;
    for (const [path, editor] of this.editors) editor.hidden = chosen !== `file:${path}`;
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

function pageKey({ kind, subject = "" }: Page): string {
  return `page:${kind}:${subject}`;
}

function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
