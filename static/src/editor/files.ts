// The client of /api/files.

export interface DiskFile {
  text: string;
  checksum: string;
}

export const OFFLINE = "Studio didn't answer. Is it running?";

export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly line: number | null = null,
  ) {
    super(message);
  }
}

async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const address = `/api/files/${path.split("/").map(encodeURIComponent).join("/")}`;
  const response = await fetch(address, init).catch(() => {
    throw new Refusal("offline", OFFLINE);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? `The request failed (${response.status}).`;
  throw new Refusal(error?.code ?? "failed", message, error?.line);
}

/** `null` if there is no such file. */
export async function readFile(path: string): Promise<DiskFile | null> {
  try {
    const response = await request(path);
    return { text: await response.text(), checksum: response.headers.get("ETag") ?? "" };
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_found") return null;
    throw error;
  }
}

/** `base` is the file that the text was made from, or `null` to create it. */
export async function saveFile(
  path: string,
  text: string,
  base: DiskFile | null,
): Promise<DiskFile> {
  const headers: HeadersInit = base ? { "If-Match": base.checksum } : { "If-None-Match": "*" };
  const response = await request(path, { method: "PUT", body: text, headers });
  return { text, checksum: response.headers.get("ETag") ?? "" };
}
