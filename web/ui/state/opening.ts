// Turns dropped and picked files into cards. Files that lack a companion wait here for the next drop.
import { batch, signal } from "@preact/signals";
import { type Checkpoint, type Opened, open, type Problem, type Task } from "../../api";
import { attempt, chooseFiles, plural, toast } from "../kit";
import { isBackupName, restoreBackup } from "./backups";
import { OpenCheckpoint } from "./open-checkpoint";
import { recordOrigins } from "./origins";
import { isNotice, needsFile } from "./problems";
import { addOpen, closeOpen, isDrawerOpen, opened, showOpen } from "./workspace";

/** Files that did not open. Each has a card. */
export const unopened = signal<Problem[]>([]);

/** Two files of one name and size are taken for one if this much of them is equal. */
const COMPARED_BYTES = 64 << 10;

let waiting: File[] = [];
/** Drops are opened in turn, since each may complete the one before. */
let queue: Promise<unknown> = Promise.resolve();

const pathOf = (file: File) => file.webkitRelativePath || file.name;
const haveSameFiles = (a: File[], b: File[]) => a.length === b.length && a.every((file) => b.includes(file));

export function dismissProblem(problem: Problem): void {
  unopened.value = unopened.value.filter((other) => other !== problem);
  waiting = waiting.filter((file) => pathOf(file) !== problem.file);
}

export function closeCard(card: OpenCheckpoint): void {
  waiting = waiting.filter((file) => !card.original.files.includes(file));
  closeOpen(card);
  if (!card.canUndo.value) return;
  toast(`Closed "${card.name}" and its edits.`, { tone: "info", action: { label: "Undo", run: () => showOpen(card) } });
}

/** Edited checkpoints stay, since their edits are nowhere else. */
export function closeUnedited(): void {
  batch(() => {
    unopened.value.forEach(dismissProblem);
    opened.value.filter((card) => !card.canUndo.value).forEach(closeCard);
  });
}

/** So many files are called "model" that cards of one name take their folder's, or else a number. */
export function distinctName({ name, files, links }: Checkpoint, among: Checkpoint[]): string {
  const isTaken = (wanted: string) => opened.value.some((card) => card.name === wanted);
  const isShared = isTaken(name) || among.filter((other) => other.name === name).length > 1;
  const folder = (files[0] ? pathOf(files[0]) : links[0]?.path)?.split("/").at(-2);
  const base = isShared && folder && name.split("/")[0] !== folder ? `${folder}/${name}` : name;
  let distinct = base;
  for (let number = 2; isTaken(distinct); number++) distinct = `${base} (${number})`;
  return distinct;
}

/** `retried` are the earlier files that were opened again: their cards give way to the new outcome. */
function takeIn(result: Opened, retried: File[], dropped: File[], show: boolean): OpenCheckpoint[] {
  const partial = opened.value.filter(({ original }) => original.files.some((file) => retried.includes(file)));
  const isUnchanged = (files: File[]) => partial.some(({ original }) => haveSameFiles(original.files, files));
  const fresh = result.checkpoints.filter(({ files }) => !isUnchanged(files));
  recordOrigins(result.checkpoints);
  const cards: OpenCheckpoint[] = [];
  const paths = new Set([...retried, ...dropped].map(pathOf));
  batch(() => {
    for (const card of partial) {
      const stays = result.checkpoints.some(({ files }) => haveSameFiles(files, card.original.files));
      if (!stays && !card.canUndo.value) closeOpen(card);
    }
    unopened.value = [...unopened.value.filter(({ file }) => !paths.has(file)), ...result.unopened];
    for (const checkpoint of fresh) {
      const card = new OpenCheckpoint(checkpoint, distinctName(checkpoint, fresh));
      addOpen(card);
      cards.push(card);
    }
    if (cards[0] && show) showOpen(cards[0]);
    if (result.unopened.length > 0) isDrawerOpen.value = true;
  });
  waiting = result.waiting;
  return cards;
}

/** The same file again, perhaps this time inside its folder. */
async function isSameFile(a: File, b: File): Promise<boolean> {
  const nameOf = (file: File) => pathOf(file).split("/").at(-1);
  if (nameOf(a) !== nameOf(b) || a.size !== b.size) return false;
  const startOf = async (file: File) => new Uint8Array(await file.slice(0, COMPARED_BYTES).arrayBuffer());
  try {
    const [first, second] = await Promise.all([startOf(a), startOf(b)]);
    return first.every((byte, at) => byte === second[at]);
  } catch {
    // A file that can no longer be read has changed, and opening will say so.
    return false;
  }
}

/** The waiting files that the drop does not replace. */
async function stillWaiting(dropped: File[]): Promise<File[]> {
  const paths = new Set(dropped.map(pathOf));
  const kept: File[] = [];
  for (const file of waiting.filter((file) => !paths.has(pathOf(file)))) {
    const alike = dropped.filter(({ size }) => size === file.size);
    const matches = await Promise.all(alike.map((other) => isSameFile(file, other)));
    if (!matches.includes(true)) kept.push(file);
  }
  return kept;
}

/** What is missing from a drop may be open already, as shards are that came before their index. */
async function openWithCards(files: File[], task: Task): Promise<Opened & { borrowed: File[] }> {
  const alone = { ...(await open(files, task)), borrowed: [] };
  if (!alone.problems.some(needsFile)) return alone;
  const paths = new Set(files.map(pathOf));
  const cards = opened.value.filter(({ entry, original }) => !entry && original.edits.length === 0);
  const offered = new Set(cards.flatMap(({ original }) => original.files).filter((file) => !paths.has(pathOf(file))));
  if (offered.size === 0) return alone;

  const together = await open([...offered, ...files], task);
  const checkpoints = together.checkpoints.filter((found) => found.files.some((file) => files.includes(file)));
  const unopened = together.unopened.filter(({ file }) => paths.has(file));
  const problems = [...checkpoints.flatMap((found) => found.problems), ...unopened];
  const borrowed = checkpoints.flatMap((found) => found.files).filter((file) => offered.has(file));
  const isWrong = problems.some(
    (problem) => !isNotice(problem) && !alone.problems.some(({ code }) => code === problem.code),
  );
  if (borrowed.length === 0 || isWrong) return alone;
  const isUsed = (file: File) => files.includes(file) || borrowed.includes(file);
  // A card whose files still open by themselves is another checkpoint, and stays.
  const staying = together.checkpoints.filter((found) => !checkpoints.includes(found) && found.files.some(isUsed));
  return {
    checkpoints: [...checkpoints, ...staying],
    unopened,
    problems,
    waiting: together.waiting.filter(isUsed),
    alternatives: [],
    borrowed,
  };
}

async function openNow(files: File[], show: boolean): Promise<OpenCheckpoint[]> {
  const retried = waiting;
  const result = await attempt(`Opening ${plural(files.length, "file")}`, async (task) =>
    openWithCards([...(await stillWaiting(files)), ...files], task),
  );
  if (!result) return [];
  if (result.checkpoints.length + result.unopened.length === 0) {
    toast("There is no checkpoint among these files.", { tone: "warn" });
  }
  return takeIn(result, [...retried, ...result.borrowed], files, show);
}

/** Resolves with the new cards. With `show`, it goes to the first of them. */
export function openFiles(files: File[], { show = true } = {}): Promise<OpenCheckpoint[]> {
  const [first] = files;
  if (!first) return Promise.resolve([]);
  if (files.length === 1 && isBackupName(first.name)) return restoreBackup(first).then(() => []);
  const cards = queue.then(() => openNow(files, show));
  queue = cards.catch(() => {});
  return cards;
}

export async function pickAndOpen({ folder = false, show = true } = {}): Promise<OpenCheckpoint[]> {
  return openFiles(await chooseFiles({ folder }), { show });
}
