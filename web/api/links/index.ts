// Opens links: finds their files, and follows those to their shards. This loads only when a link is opened.
import { openSources, withProblems } from "../checkpoint/opening";
import { runWithLinks } from "../checkpoint/pool";
import { isLink, type Missing, type Source } from "../checkpoint/protocol";
import type { Link, Opened, OpenOptions, Problem } from "../checkpoint/types";
import { toFailure } from "../errors";
import { chooseFiles, fileOnHub, infoOf, modelOnHub } from "./hub";
import type { Wanted } from "./protocol";

/** No file may send us after more companions than this. */
const MOST_FOLLOWED = 2000;
/** A run that is still going on writes to these all the time, and they hold no weights. */
const LOGS = /\.(log|out|err|txt|csv|jsonl|wandb)$|\.tfevents\./;

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function fileAt(url: URL): Wanted {
  const path = decoded(url.pathname).replace("/resolve/main/", "/");
  return { url: url.href.replace(/#.*/, ""), path: url.host + path.replace(/\/$/, "/index") };
}

/** Nothing for a name that leads out of the folder: a file must not choose what else is read. */
function companion(of: Wanted, name: string): Wanted | undefined {
  const parts = name.split(/[/\\]/).filter((part) => part !== ".");
  if (parts.some((part) => part === "" || part === "..")) return undefined;
  const url = new URL(`./${parts.map((part) => encodeURIComponent(part)).join("/")}`, of.url);
  // A query may hold a token for the whole folder.
  url.search = new URL(of.url).search;
  return { url: url.href, path: of.path.replace(/[^/]*$/, () => parts.join("/")) };
}

class Gathering {
  readonly sources = new Set<Source>();
  readonly problems: Problem[] = [];
  readonly alternatives: URL[] = [];
  readonly #asked = new Set<string>();
  readonly #options: OpenOptions;

  constructor(options: OpenOptions) {
    this.#options = options;
  }

  add(source: Source): void {
    this.sources.add(source);
    if (isLink(source)) this.#asked.add(source.path);
  }

  async addAddresses(urls: URL[]): Promise<void> {
    const wanted: Wanted[] = [];
    for (const url of urls) wanted.push(...(await this.#filesAt(url)));
    await this.#locate(wanted, { mayBeAbsent: false });
  }

  /** Resolves with whether any was found. */
  addCompanions(missing: Missing[]): Promise<boolean> {
    const wanted = missing.flatMap(({ of, name }) => (isLink(of) && companion(of, name)) || []);
    // The reader says which are missing, and for what.
    return this.#locate(wanted.length > MOST_FOLLOWED ? [] : wanted, { mayBeAbsent: true });
  }

  async #filesAt(url: URL): Promise<Wanted[]> {
    const { hub } = this.#options;
    const model = modelOnHub(url, hub);
    if (!model) return [fileAt(fileOnHub(url, hub))];
    try {
      const info = await runWithLinks((calls) => calls.fetchJson(infoOf(model)), this.#options);
      const { files, alternatives } = chooseFiles(model, info);
      this.alternatives.push(...alternatives);
      return files;
    } catch (error) {
      if (this.#options.signal?.aborted) throw error;
      this.problems.push({ file: model.name, ...toFailure(error) });
      return [];
    }
  }

  async #locate(all: Wanted[], { mayBeAbsent }: { mayBeAbsent: boolean }): Promise<boolean> {
    const wanted = all.filter(({ path }) => !this.#asked.has(path) && this.#asked.add(path));
    if (wanted.length === 0) return false;
    const results = await runWithLinks((calls) => calls.locate(wanted), this.#options);
    for (const [at, result] of results.entries()) {
      if ("link" in result) this.sources.add(result.link);
      else if (!mayBeAbsent || result.failure.code !== "link-not-found") {
        this.problems.push({ file: (wanted[at] as Wanted).path, ...result.failure });
      }
    }
    return results.some((result) => "link" in result);
  }
}

export async function openLinks(given: (File | URL | Link)[], options: OpenOptions = {}): Promise<Opened> {
  const gathering = new Gathering(options);
  for (const source of given) {
    if (!(source instanceof URL)) gathering.add(source);
  }
  await gathering.addAddresses(given.filter((source) => source instanceof URL));
  for (;;) {
    const { opened, missing, unread } = await openSources([...gathering.sources], options);
    for (const [link, failure] of unread) {
      gathering.sources.delete(link);
      const { path } = link as Link;
      const isGrowingLog = failure.code === "file-changed" && LOGS.test(path);
      if (!isGrowingLog) gathering.problems.push({ file: path, ...failure });
    }
    if (unread.size > 0 || (await gathering.addCompanions(missing))) continue;
    return { ...withProblems(opened, gathering.problems), alternatives: gathering.alternatives };
  }
}
