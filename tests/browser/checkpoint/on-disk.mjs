// Files too large to make in the page, for the tests and the benchmark.
import { closeSync, ftruncateSync, openSync, writeSync } from "node:fs";

/**
 * Writes a safetensors file of f32 tensors. Where `fill` writes nothing, the file is a hole that reads as zeros.
 * @param {string} path
 * @param {Record<string, number[]>} shapes
 * @param {(name: string, size: number, write: (offset: number, values: Float32Array) => void) => void} [fill]
 */
export function writeSafetensors(path, shapes, fill = () => {}) {
  let end = 0;
  const entries = Object.entries(shapes).map(([name, shape]) => {
    const start = end;
    end += shape.reduce((count, length) => count * length, 4);
    return { name, shape, start, end };
  });
  const described = entries.map((it) => [it.name, { dtype: "F32", shape: it.shape, data_offsets: [it.start, it.end] }]);
  const text = JSON.stringify(Object.fromEntries(described));
  const header = Buffer.from(`\0\0\0\0\0\0\0\0${text.padEnd(Math.ceil(text.length / 8) * 8)}`);
  header.writeUInt32LE(header.length - 8);
  const file = openSync(path, "w");
  writeSync(file, header);
  ftruncateSync(file, header.length + end);
  for (const { name, start, end } of entries) {
    fill(name, end - start, (offset, values) =>
      writeSync(file, values, 0, values.byteLength, header.length + start + offset),
    );
  }
  closeSync(file);
}

/**
 * The file as a picker gives it: backed by the disk, and not by memory.
 * @param {import("@playwright/test").Page} page
 * @param {string} path
 */
export async function pickFromDisk(page, path) {
  const input = await page.evaluateHandle(() => Object.assign(document.createElement("input"), { type: "file" }));
  await input.evaluate((it) => document.body.append(it));
  await input.setInputFiles(path);
  return input.evaluateHandle((it) => Array.from(it.files ?? []));
}
