// From the paths on the command line to the files that they stand for.
import { existsSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { SKIPPED_FOLDERS } from "../web/ui/shell/skipped-folders";
import { Misuse } from "./usage";

const MOST_FILES = 20_000;
/** What follows the prefix of a TensorFlow checkpoint in the names of its files. */
const BUNDLE_ENDING = /^\.(index|meta|data-\d+-of-\d+)$/;

export interface Found {
  /** The position of the path that it was found by. */
  argument: number;
  /** From the folder that holds all the paths, with "/" on every system. */
  path: string;
  /** Absolute, as it was reached. */
  location: string;
  /** Absolute, and through no symbolic link. */
  real: string;
  facts: Stats;
}

export interface Listing {
  files: Found[];
  /** What was passed over in a folder, in words. */
  skipped: string[];
}

export const isAddress = (argument: string): boolean => /^https?:\/\//i.test(argument);

function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

function commonFolder(locations: string[]): string {
  let folder = dirname(locations[0] ?? "");
  while (folder !== dirname(folder) && !locations.every((location) => isInside(folder, dirname(location)))) {
    folder = dirname(folder);
  }
  return folder;
}

/** TensorFlow names a checkpoint by the prefix that its files share. */
function locationsOf(argument: string): string[] {
  const location = resolve(argument);
  if (argument !== "" && existsSync(location)) return [location];
  if (!existsSync(`${location}.index`)) throw new Misuse(`there is no file or folder "${argument}".`);
  const prefix = basename(location);
  const belongs = (name: string) => name.startsWith(prefix) && BUNDLE_ENDING.test(name.slice(prefix.length));
  const names = readdirSync(dirname(location)).filter(belongs);
  return names.map((name) => join(dirname(location), name));
}

/** With `isConfined`, a symbolic link that leads out of a named folder is not followed. */
export function listFiles(paths: string[], { isConfined }: { isConfined: boolean }): Listing {
  const named = paths.flatMap((path, argument) =>
    isAddress(path) ? [] : locationsOf(path).map((location) => ({ argument, location })),
  );
  const base = commonFolder(named.map(({ location }) => location));
  const files = new Map<string, Found>();
  const skipped: string[] = [];

  /** `folders` are the real paths of those that the walk is in, the named one first. */
  const visit = (argument: number, location: string, folders: string[]) => {
    const path = relative(base, location).split(sep).join("/");
    const real = realpathSync(location);
    const facts = statSync(real);
    const [root] = folders;
    if (root !== undefined && isConfined && !isInside(root, real)) {
      skipped.push(`${path} is a link that leads out of its folder. Name it by itself to serve it.`);
    } else if (facts.isFile()) {
      if (!files.has(location)) files.set(location, { argument, path, location, real, facts });
      if (files.size > MOST_FILES) throw new Misuse(`there are over ${MOST_FILES} files here. Name a smaller folder.`);
    } else if (facts.isDirectory() && !folders.includes(real)) {
      for (const name of readdirSync(real).sort()) {
        if (!SKIPPED_FOLDERS.has(name)) visitIfPossible(argument, join(location, name), [...folders, real]);
      }
    } else if (root === undefined) {
      throw new Misuse(`"${paths[argument]}" is neither a file nor a folder. Save it to a file first.`);
    }
  };
  const visitIfPossible: typeof visit = (argument, location, folders) => {
    try {
      visit(argument, location, folders);
    } catch (error) {
      if (error instanceof Misuse) throw error;
      skipped.push(`${relative(base, location)} cannot be read (${(error as NodeJS.ErrnoException).code}).`);
    }
  };

  for (const { argument, location } of named) visit(argument, location, []);
  return { files: [...files.values()], skipped };
}
