// Between the form's fields and the input as text. Numbers and JSON are passed on as they were
// typed, since JavaScript would round a long integer.

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export class Unfit extends Error {
  constructor(
    message: string,
    readonly field?: Field,
  ) {
    super(message);
  }
}

const NUMBERS: Record<string, [RegExp, string]> = {
  integer: [/^-?(0|[1-9]\d*)$/, "a whole number, such as 3"],
  number: [/^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i, "a number, such as 0.5"],
};

/** A blank field is left out. A lone message is plain text, which is how runs are listed. */
export function readForm(fields: Field[]): string {
  const filled = fields.filter((field) => field.value.trim());
  const [first] = filled;
  if (filled.length === 1 && first?.dataset.kind === "message" && !/^\s*\{/.test(first.value)) {
    return first.value;
  }
  const parts = filled.map((field) => `${JSON.stringify(field.dataset.field)}: ${asJson(field)}`);
  const line = `{${parts.join(", ")}}`;
  return !parts.length ? "" : line.length <= 80 ? line : `{\n  ${parts.join(",\n  ")}\n}`;
}

/** Changes nothing unless the form can hold all of `input`. */
export function fillForm(fields: Field[], input: string): void {
  const values = new Map<Field, string>();
  for (const [name, value] of Object.entries(asObject(fields, input))) {
    const field = fields.find((each) => each.dataset.field === name);
    const text = field && asTyped(field, value);
    if (!field || !text) throw new Unfit(`The form can't show this value of ${name}.`);
    values.set(field, text);
  }
  for (const field of fields) field.value = values.get(field) ?? "";
}

function asJson(field: Field): string {
  const { kind = "", field: name } = field.dataset;
  const text = field.value.trim();
  if (kind === "message" || kind === "text") return JSON.stringify(field.value);
  if (kind === "lines") return JSON.stringify(text.split("\n").filter((line) => line.trim()));
  if (NUMBERS[kind]) {
    // As people type them: +3, 007, .5 and 5.
    const number = text
      .replace(/^\+?(-?)0*(?=\d)/, "$1")
      .replace(/^\+?(-?)\./, "$10.")
      .replace(/\.$/, "");
    if (NUMBERS[kind][0].test(number)) return number;
    throw new Unfit(`${name} must be ${NUMBERS[kind][1]}.`, field);
  }
  try {
    JSON.parse(text);
    return text;
  } catch (error) {
    if (kind === "any" && !/^[[{]/.test(text)) return JSON.stringify(field.value);
    throw new Unfit(`${name} is not valid JSON: ${(error as Error).message}.`, field);
  }
}

function asObject(fields: Field[], input: string): Record<string, unknown> {
  if (!input.trim()) return {};
  if (!/^\s*\{/.test(input)) {
    const taker = fields.find(({ dataset }) => ["message", "text"].includes(dataset.kind ?? ""));
    if (!taker) throw new Unfit("The form has no field for plain text.");
    return { [taker.dataset.field ?? ""]: input };
  }
  try {
    return JSON.parse(input, keepDigits);
  } catch (error) {
    throw new Unfit(`The input is not valid JSON: ${(error as Error).message}.`);
  }
}

/** `undefined` unless the field would give this very value back. */
function asTyped(field: Field, value: unknown): string | undefined {
  const json = JSON.stringify(value);
  const lines = Array.isArray(value) ? value.join("\n") : undefined;
  const trial = field.cloneNode(true) as Field;
  return [typeof value === "string" ? value : lines, json].find((text) => {
    trial.value = text ?? "";
    try {
      return trial.value.trim() && JSON.stringify(JSON.parse(asJson(trial), keepDigits)) === json;
    } catch {
      return false;
    }
  });
}

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const { rawJSON } = JSON as unknown as { rawJSON?: (text: string) => unknown };
  return typeof value === "number" && context?.source && rawJSON ? rawJSON(context.source) : value;
}
