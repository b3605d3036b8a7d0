// What the browser remembers of a project. Raise VERSION, and migrate, if a stored shape changes.
const VERSION = 1;
const PREFIX = `studio:${VERSION}:${document.documentElement.dataset.project}:`;

export function recall<T>(key: string): T | undefined {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** Returns false if the browser has no room for it. `undefined` forgets the key. */
export function keep(key: string, value: unknown): boolean {
  try {
    if (value === undefined) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function keptUnder(prefix: string): string[] {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX + prefix))
    .map((key) => key.slice((PREFIX + prefix).length));
}
