// Every case reads in the browser as its own framework read it.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, FIXTURES, openBlank, serveSite, test } from "../support";

const SHARED = join(FIXTURES, "../../../shared/corpus");
const CORPORA = {
  fixtures: join(FIXTURES, "checkpoints"),
  "the further formats": join(FIXTURES, "formats"),
  "the generated corpus": join(SHARED, "generated"),
  "the public corpus": join(SHARED, "public"),
  "the faults corpus": join(SHARED, "faults/reading"),
};

type Expected = { format: string; variables: ({ name: string; dtype: string } & Record<string, unknown>)[] };

/** Runs in the page. */
async function mismatches(folder: string): Promise<string[]> {
  const want = await expectedOf<Expected>(folder);
  const checkpoint = await openOne((await caseFiles(folder)).reverse());
  const listed = new Map(checkpoint.variables.map((variable) => [variable.name, variable]));
  const wrong = checkpoint.format === want.format && listed.size === want.variables.length ? [] : ["format or count"];
  const readEvery = Math.ceil(want.variables.length / 200);
  for (const [position, wanted] of want.variables.entries()) {
    const { name } = wanted;
    const found: Record<string, unknown> = { ...listed.get(name) };
    const fields = ["name", "dtype", "shape", "role", "owner"];
    if (position % readEvery === 0 && wanted.dtype === "string") {
      const items = await checkpoint.readStrings(name);
      found.strings_base64 = items.map((item) => btoa(Array.from(item, (byte) => String.fromCharCode(byte)).join("")));
      fields.push("strings_base64");
    } else if (position % readEvery === 0) {
      Object.assign(found, await checkpoint.stats(name), { sha256: await sha256(await checkpoint.read(name)) });
      fields.push("sha256", "min", "max", "nan", "inf");
    }
    const differs = (field: string) => wanted[field] != null && String(found[field]) !== String(wanted[field]);
    wrong.push(...fields.filter(differs).map((field) => `${field} of ${name}`));
  }
  return wrong;
}

for (const [title, corpus] of Object.entries(CORPORA)) {
  test(`every case of ${title} reads as its framework read it`, async ({ page }) => {
    if (!existsSync(corpus)) console.log(`There is no ${corpus}, so it is not checked.`);
    test.skip(!existsSync(corpus), "This corpus is not part of the repository.");
    const site = await serveSite({ "/corpus/": corpus });
    try {
      await openBlank(page, site);
      const cases = readdirSync(corpus).filter((name) => existsSync(join(corpus, name, "expected.json")));
      expect(cases).not.toEqual([]);
      for (const name of cases) expect.soft(await page.evaluate(mismatches, `/corpus/${name}`), name).toEqual([]);
    } finally {
      await site.close();
    }
  });
}
