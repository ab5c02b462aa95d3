// The manual lists every error code, and no other.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { ROOT } from "../../../scripts/lib/shell.mjs";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const captured = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, first]) => first);
const LITERAL = /"([a-z][a-z-]*)"/g;

function sources(): string {
  const folders = ["web", "command", ...readdirSync(join(ROOT, "crate")).map((crate) => `crate/${crate}/src`)];
  const paths = folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(folder, String(path))),
  );
  return paths
    .filter((path) => /\.(rs|tsx?)$/.test(path) && !path.includes("generated"))
    .map(read)
    .join("\n");
}

/** What is given as a code where an error is made: written out, or as a constant. */
function codesIn(text: string): string[] {
  const given = [
    ...captured(text, /(?:Error::new|Error::unreadable|new WeightroomError)\(\s*((?:[^,()]|\([^()]*\))+),/g),
    ...captured(text, /\bcode: ("[a-z-]+"),\s*message/g),
  ].map((expression) => expression.replace(/\([^()]*\)/g, ""));
  const constants = given.filter((expression) => /^[A-Z_]+$/.test(expression));
  const values = constants.flatMap((name) => captured(text, new RegExp(`const ${name}(?:: &str)? = ("[^"]*")`, "g")));
  return [...new Set(captured([...given, ...values].join(), LITERAL))];
}

function listedCodes(): string[] {
  const problems = read("docs/formats.md").split("\n## Problems")[1].split("\n## ")[0];
  const firstCells = captured(read("docs/errors.md") + problems, /^\|([^|]*)\|/gm);
  return captured(firstCells.join(), /`([a-z-]+)`/g);
}

test("every code that can be thrown is in the manual", () => {
  const codes = codesIn(sources());
  // One of each way to write a code, so that the search itself is held.
  expect(codes).toEqual(expect.arrayContaining(["checksum", "wrong-pair", "crashed", "storage-full", "no-ranges"]));
  const listed = listedCodes();
  expect(codes.filter((code) => !listed.includes(code))).toEqual([]);
});

test("every code in the manual is in the source", () => {
  const literals = new Set(captured(sources(), LITERAL));
  expect(listedCodes().filter((code) => !literals.has(code))).toEqual([]);
});
