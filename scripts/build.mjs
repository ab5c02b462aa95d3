// Usage: node scripts/build.mjs [STEP...]. With no step, all of them: the whole site, in dist/.
import { needPackages } from "./lib/setup.mjs";
import { announce, fail } from "./lib/shell.mjs";
import { STEPS } from "./lib/steps.mjs";

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(STEPS);
const unknown = names.find((name) => !Object.hasOwn(STEPS, name));
if (unknown) fail(`There is no build step "${unknown}". The steps are ${Object.keys(STEPS).join(", ")}.`);

needPackages();
for (const [index, name] of names.entries()) {
  const [what, build] = STEPS[name];
  announce(`[${index + 1}/${names.length}] Building ${what}`);
  await build();
}
