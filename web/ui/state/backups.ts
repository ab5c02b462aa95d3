// The whole library to a zip and back, with progress and the outcome shown.
import { library } from "../../api";
import { attempt, chooseFiles, download, formatCount, plural, toast } from "../kit";

function reportProblems(problems: string[]): void {
  const others = problems.length > 1 ? ` The same goes for ${plural(problems.length - 1, "other")}.` : "";
  if (problems[0]) toast(problems[0] + others, { tone: "bad" });
}

export async function backUp(): Promise<void> {
  const backup = await attempt("Backing up the library", (task) => library.backup(task));
  if (!backup) return;
  download(backup.zip, backup.zip.name);
  reportProblems(backup.problems);
}

export const isBackupName = (name: string): boolean => /^weightroom-library.*\.zip$/i.test(name);

/** Asks for the zip if none is given. */
export async function restoreBackup(given?: File): Promise<void> {
  const zip = given ?? (await chooseFiles({ multiple: false, accept: ".zip" }))[0];
  const result = zip && (await attempt("Restoring the backup", (task) => library.restoreBackup(zip, task)));
  if (!result) return;
  const { added, skipped, problems } = result;
  const already = skipped > 0 ? `; ${formatCount(skipped)} already here` : "";
  toast(`Restored ${plural(added, "checkpoint")}${already}.`);
  reportProblems(problems);
}
