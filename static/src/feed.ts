// The server's word that files or records changed.
import { checkConnection, isConnected, onReconnect } from "./connection";
import { findAll } from "./dom";
import type { CodeEditor } from "./editor/code-editor";
import { refreshAround, refreshRegions } from "./regions";
import { CHANNEL, relayEvents } from "./relay";

interface Changes {
  /** `null` when any file may have changed. */
  files: string[] | null;
  /** `records`, and whatever else a region may follow. */
  [flag: string]: unknown;
}

const ROUND_MS = 60_000;

export function listenForChanges(): void {
  new BroadcastChannel(CHANNEL).onmessage = ({ data }) => (data ? hear(data) : checkConnection());
  onReconnect(() => {
    joinStream();
    refreshAround();
    checkFiles();
  });
  joinStream();
  // Ages go stale, a server may hang with its stream open, and a worker may crash.
  const lookAround = () => {
    if (document.hidden || !isConnected()) return;
    refreshRegions(["side"]);
    void checkConnection();
    joinStream();
  };
  setInterval(lookAround, ROUND_MS);
  document.addEventListener("visibilitychange", lookAround);
  document.addEventListener("resume", () => hear({ files: null, records: true }));
}

function joinStream(): void {
  if (!("SharedWorker" in globalThis)) return relayEvents();
  const worker = new SharedWorker("/static/stream.js");
  worker.onerror = () => checkConnection();
  worker.port.close();
}

function hear({ files, ...flags }: Changes): void {
  if (!isConnected()) return void checkConnection();
  const filesChanged = files === null || files.length > 0;
  const changed = Object.keys(flags).filter((name) => flags[name] === true);
  refreshRegions(filesChanged ? ["files", ...changed] : changed);
  if (filesChanged) checkFiles();
}

/** Every open file, as one may be open under the name of a link to it. */
function checkFiles(): void {
  for (const editor of findAll<CodeEditor>("code-editor")) editor.checkDisk();
}
