// Turns links into cards: those that the user types, and the files that the `weightroom` command serves.
import { batch, signal } from "@preact/signals";
import { type Checkpoint, type Link, type Opened, open, type Task, WeightroomError } from "../../api";
import { attempt, plural, toast } from "../kit";
import { OpenCheckpoint } from "./open-checkpoint";
import { distinctName, unopened } from "./opening";
import { recordOrigins } from "./origins";
import { addOpen, isDrawerOpen, showOpen } from "./workspace";

const query = new URLSearchParams(location.search);

/** The address of a mirror of the hub, if the page's own address gives one. */
export const mirror = query.get("hub") ?? undefined;
/** The hosts that the user has had this tab ask for a link. */
export const contactedHosts = signal<string[]>([]);

const addresses = new WeakMap<OpenCheckpoint, URL>();

/** The address of this page that offers to open the card's link. */
export function shareLinkOf(card: OpenCheckpoint): string | undefined {
  const address = addresses.get(card);
  if (!address) return undefined;
  const page = new URL(location.pathname, location.href);
  page.search = String(new URLSearchParams({ open: address.href, ...(mirror && { hub: mirror }) }));
  return page.href;
}

/** So many files on the hub are called "model" that the folder says more. */
function nameOf(checkpoint: Checkpoint, among: Checkpoint[], isRemote: boolean): string {
  const folder = isRemote && checkpoint.links[0]?.path.split("/").slice(1).at(-2);
  return distinctName(folder ? { ...checkpoint, name: `${folder}/${checkpoint.name}` } : checkpoint, among);
}

function addCards({ checkpoints }: Opened, address?: URL): void {
  recordOrigins(checkpoints);
  batch(() => {
    for (const [at, checkpoint] of checkpoints.entries()) {
      const card = new OpenCheckpoint(checkpoint, nameOf(checkpoint, checkpoints, address !== undefined));
      if (address) addresses.set(card, address);
      addOpen(card);
      if (at === 0) showOpen(card);
    }
  });
}

function addFailures(result: Opened): void {
  unopened.value = [...unopened.value, ...result.unopened];
  if (result.unopened.length > 0) isDrawerOpen.value = true;
}

/** Rejects if nothing opens, and then leaves no card. */
export async function openLink(address: URL, task: Task): Promise<Opened> {
  contactedHosts.value = [...new Set([...contactedHosts.value, address.host])];
  const result = await open([address], { ...task, hub: mirror });
  if (result.checkpoints.length === 0) {
    const [{ code, message } = { code: "not-a-checkpoint", message: "That link is not a checkpoint." }] =
      result.problems;
    throw new WeightroomError(code, message);
  }
  addCards(result, address);
  addFailures(result);
  return result;
}

async function listServed(token: string, signal: AbortSignal): Promise<Link[]> {
  const list = new URL(`./files/${encodeURIComponent(token)}/`, location.href);
  const links: Link[] | undefined = await fetch(list, { signal })
    .then((response) => response.json())
    .catch(() => undefined);
  if (Array.isArray(links)) return links.map((link) => ({ ...link, url: new URL(link.url, list).href }));
  const message =
    "The files of this address are no longer served. Run the weightroom command again, and open the address that it prints.";
  throw new WeightroomError(signal.aborted ? "cancelled" : "link-denied", message);
}

/** Opens what `weightroom PATH` serves. It comes from the page's own origin, so there is nothing to ask. */
export async function openServedFiles(): Promise<void> {
  const token = query.get("files");
  if (token === null) return;
  await attempt("Opening the served files", async (task) => {
    const links = await listServed(token, task.signal);
    const result = await open(links, task);
    addCards(result);
    addFailures(result);
    if (result.checkpoints.length + result.unopened.length > 0) return;
    toast(`There is no checkpoint among the ${plural(links.length, "served file")}.`, { tone: "warn" });
  });
}

/** The links that the page's address offers to open. */
export const offeredLinks = (): string[] => query.getAll("open");
