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

function isSame(one?: Draft, other?: Draft): boolean {
  return one?.text === other?.text && one?.base?.checksum === other?.base?.checksum;
}

/**
 * A file's unsaved text, kept twice. This browser tab's copy outlasts a reload whatever other tabs
 * do. The copy that they share outlasts closing the browser, and belongs to whoever typed last.
 */
export class KeptDraft {
  private readonly key: string;
  private mine: Draft | undefined;
  private readonly borrowed = new AbortController();

  /** A draft from another tab follows that tab, with `onFollow`, until it is edited here. */
  constructor(path: string, onFollow: () => void) {
    this.key = DRAFTS + path;
    this.mine = recallInTab<Draft>(this.key);
    if (!this.mine || recall(this.key, sessionStorage)) return;
    const follow = ({ key }: StorageEvent) => {
      if (!key?.endsWith(this.key) || isSame(recall<Draft>(this.key), this.mine)) return;
      this.mine = recall<Draft>(this.key);
      onFollow();
    };
    addEventListener("storage", follow, { signal: this.borrowed.signal });
  }

  get draft(): Draft | undefined {
    return this.mine;
  }

  get outlastsTheTab(): boolean {
    return recall<Draft>(this.key)?.text === this.mine?.text;
  }

  set(draft: Draft | undefined): void {
    if (isSame(draft, this.mine)) return;
    this.borrowed.abort();
    if (draft || this.outlastsTheTab) keep(this.key, draft);
    keep(this.key, draft, sessionStorage);
    this.mine = draft;
  }

  close(): void {
    this.set(undefined);
    this.borrowed.abort();
  }
}
