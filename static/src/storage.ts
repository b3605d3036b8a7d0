// What the browser remembers. Raise VERSION, and migrate, if a stored shape changes.
const VERSION = 1;
export const THEME_KEY = `studio:${VERSION}:theme`;
const PREFIX = `studio:${VERSION}:${document.documentElement.dataset.project}:`;

export function recall<T>(key: string, storage = localStorage): T | undefined {
  try {
    return JSON.parse(storage.getItem(PREFIX + key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` forgets the key, and so does a value that the browser has no room for. */
export function keep(key: string, value: unknown, storage = localStorage): void {
  storage.removeItem(PREFIX + key);
  try {
    if (value !== undefined) storage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // Whoever can't afford to lose it reads it back.
  }
}

/** What this browser tab kept or, in a new one, what the last tab kept. */
export function recallInTab<T>(key: string): T | undefined {
  return recall<T>(key, sessionStorage) ?? recall<T>(key);
}

export function keepInTab(key: string, value: unknown): void {
  keep(key, value, sessionStorage);
  keep(key, value);
}

export function keptUnder(prefix: string, storage = localStorage): string[] {
  return Object.keys(storage)
    .filter((key) => key.startsWith(PREFIX + prefix))
    .map((key) => key.slice((PREFIX + prefix).length));
}
