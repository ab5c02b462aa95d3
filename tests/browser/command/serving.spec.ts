// `weightroom PATH`
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { writeSafetensors } from "../checkpoint/on-disk.mjs";
import { expect, test } from "../support";
import { fixture, whileServing } from "../support/command";
import { installModule } from "../support/site.mjs";
import { button, exportByClicking, inspect, inspector, messages, openedList, rowOf } from "../support/workspace";

const here = (name: string) => test.info().outputPath(name);

/** Unlike `fetch`, this sends the path and the Host header as they are. */
async function ask({ port }: URL, path: string, headers = {}, method = "GET") {
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request({ host: "127.0.0.1", port, path, method, headers }, resolve).on("error", reject).end(),
  );
  return { status: response.statusCode, body: await text(response) };
}

test("the page opens a served folder, and a reload finds what has been saved since", async ({ page }) => {
  cpSync(fixture("tf1-adam/trained_models"), here("my run #1"), { recursive: true });
  await whileServing([here("my run #1")], async (address) => {
    await page.goto(address.href);
    await inspect(page, "weights/W1");
    await expect(inspector(page).getByRole("table")).toBeVisible();
    await expect(page.getByText("Local only")).toBeVisible();
    await button(page, "Strip optimizer state").click();
    await expect(page.getByText("All 6 variables")).toBeVisible();
    await installModule(page, { url: `${address.origin}/` });
    expect(await (await exportByClicking(page)).evaluate(({ variables }) => variables.length)).toBe(6);

    cpSync(fixture("keras3-archive/model.keras"), here("my run #1/later.keras"));
    await page.reload();
    await expect(openedList(page).getByRole("listitem")).toHaveCount(2);

    await page.goto(`${address.origin}/?files=earlier`);
    await expect(messages(page)).toContainText("Run the weightroom command again");
  });
});

test("a checkpoint of 50 GB opens, and reads at its far end", async ({ page }) => {
  writeSafetensors(here("huge.safetensors"), { bulk: [12_500, 1_000_000], last: [1] }, (name, _, write) => {
    if (name === "last") write(0, Float32Array.of(1234.5));
  });
  await whileServing([here("huge.safetensors")], async (address) => {
    await page.goto(address.href);
    await expect(rowOf(page, "bulk")).toContainText("50 GB");
    await inspect(page, "last");
    await expect(inspector(page)).toContainText("1234.5");
  });
});

test("only what was named is served: to be read, with the token, under a loopback name", async () => {
  mkdirSync(here("named/.git"), { recursive: true });
  for (const name of ["named/a.bin", "named/b.bin", "named/.git/config", "beside.bin"]) writeFileSync(here(name), name);
  symlinkSync("../beside.bin", here("named/out.bin"));
  symlinkSync("..", here("named/up"));
  symlinkSync("a.bin", here("named/in.bin"));
  await whileServing([here("named")], async (address) => {
    const files = `/files/${address.searchParams.get("files")}/`;
    const listed = JSON.parse((await ask(address, files)).body).map(({ path }: { path: string }) => path);
    expect(listed).toEqual(["named/a.bin", "named/b.bin", "named/in.bin"]);
    const file = `${files}named/a.bin`;
    expect(await ask(address, file, { Range: "bytes=6-6", Host: "localhost:1" })).toEqual({ status: 206, body: "a" });
    expect(await ask(address, file, { Range: "bytes=-3" })).toEqual({ status: 206, body: "bin" });
    expect(await ask(address, file, { Range: "bytes=99-" })).toMatchObject({ status: 416 });

    for (const path of [
      "beside.bin",
      "named/../beside.bin",
      "named/out.bin",
      "named/up/beside.bin",
      "named/.git/config",
    ]) {
      expect(await ask(address, files + path), path).toMatchObject({ status: 404 });
    }
    expect(await ask(address, `/files/${"0".repeat(32)}/named/a.bin`)).toMatchObject({ status: 403 });
    expect(await ask(address, file, { Host: "other.example" })).toMatchObject({ status: 403 });
    expect(await ask(address, file, {}, "PUT")).toMatchObject({ status: 405 });
    expect(readFileSync(here("named/a.bin"), "utf8")).toBe("named/a.bin");

    rmSync(here("named/b.bin"));
    symlinkSync("../beside.bin", here("named/b.bin"));
    expect(await ask(address, `${files}named/b.bin`)).toMatchObject({ status: 404 });
  });
});
