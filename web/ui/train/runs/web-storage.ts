// Small notes that outlast a reload. Where the user blocks site data, reaching the storage throws, and nothing is kept.
type Area = "localStorage" | "sessionStorage";

export function readNote(area: Area, key: string): unknown {
  try {
    return JSON.parse(window[area].getItem(`weightroom.${key}`) ?? "null");
  } catch {
    return null;
  }
}

export function writeNote(area: Area, key: string, value: unknown): void {
  try {
    window[area].setItem(`weightroom.${key}`, JSON.stringify(value ?? null));
  } catch {
    // The page works without its notes.
  }
}
