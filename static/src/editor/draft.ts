import { keep, keptUnder, recall, recallInTab } from "../storage";
import type { DiskFile } from "./files";

export interface Draft {
  text: string;
  base: DiskFile | null;
}

const DRAFTS = "draft:";

export function draftedPaths(): string[] {
  return [...keptUnder(DRAFTS, sessionStorage), ...keptUnder(DRAFTS)];
}

/**
 * A file's unsaved text, kept twice. This browser tab's copy outlasts a reload whatever other tabs
 * do. The copy that they share outlasts closing the browser, and belongs to whoever typed last.
 */
export class KeptDraft {
  private readonly key: string;
  private mine: Draft | undefined;

  constructor(path: string) {
    this.key = DRAFTS + path;
    this.mine = recallInTab<Draft>(this.key);
  }

  get draft(): Draft | undefined {
    return this.mine;
  }

  get outlastsTheTab(): boolean {
    return recall<Draft>(this.key)?.text === this.mine?.text;
  }

  set(draft: Draft | undefined): void {
    if (draft?.text === this.mine?.text && draft?.base === this.mine?.base) return;
    if (draft || this.outlastsTheTab) keep(this.key, draft);
    keep(this.key, draft, sessionStorage);
    this.mine = draft;
  }
}
