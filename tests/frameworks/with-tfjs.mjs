// TensorFlow.js loads what was exported.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import * as tf from "@tensorflow/tfjs";

const { EXPORTS } = process.env;
const AsyncFunction = (async () => {}).constructor;
const about = (folder) => JSON.parse(readFileSync(join(folder, "about.json"), "utf8"));

/** The model that the snippet loads, or else its tensors. */
function runSnippet(folder) {
  globalThis.fetch = async (path) => new Response(readFileSync(join(folder, path)));
  const body = about(folder).snippet.replace(/^import .*/, "");
  return new AsyncFunction("tf", `${body}; return typeof model === "undefined" ? { tensors } : { model };`)(tf);
}

async function identity(tensor) {
  const { buffer, byteOffset, byteLength } = await tensor.data();
  return [
    tensor.shape,
    createHash("sha256")
      .update(new Uint8Array(buffer, byteOffset, byteLength))
      .digest("hex"),
  ];
}

async function allTensors({ model, tensors }) {
  if (!model) return Object.entries(tensors);
  const state = (await model.optimizer?.getWeights()) ?? [];
  return [...model.weights.map((it) => [it.originalName, it.read()]), ...state.map((it) => [it.name, it.tensor])];
}

test("every case reads back", async () => {
  for (const folder of foldersIn("cases")) {
    const loaded = await allTensors(await runSnippet(folder));
    const identities = await Promise.all(loaded.map(async ([name, tensor]) => [name, await identity(tensor)]));
    const wanted = about(folder).variables.map(({ name, shape, sha256 }) => [name, [shape, sha256]]);
    assert.deepEqual(Object.fromEntries(identities), Object.fromEntries(wanted), folder);
    tf.disposeVariables();
  }
});

test("a model that was trained on in the tab predicts the same, and has its optimizer's state", async () => {
  const folder = join(EXPORTS, "back/tfjs-layers-adam");
  const [{ model }, { inputs, logits, step }] = [await runSnippet(folder), about(folder)];
  const found = model.predict(tf.tensor(inputs).reshape([-1, 6, 6, 1]));
  assert.ok(found.sub(tf.tensor(logits, found.shape).softmax()).abs().max().arraySync() < 1e-4);
  assert.equal(model.optimizer.iterations, step);
});

function foldersIn(kind) {
  const found = readdirSync(join(EXPORTS, kind), { recursive: true }).filter((it) => it.endsWith("tfjs/about.json"));
  assert.ok(found.length > 0);
  console.log(`${found.length} exports in ${kind}/**/tfjs`);
  return found.map((path) => join(EXPORTS, kind, dirname(path)));
}

/** What a model gives for an input of ones, or else which of its operators TensorFlow.js lacks. */
function prediction(model) {
  try {
    return model.predict(tf.ones(model.inputs[0].shape.map((length) => (length > 0 ? length : 1)))).arraySync();
  } catch (error) {
    if (!error.message.startsWith("Unknown op")) throw error;
    console.log(`This model loads, but cannot be run: ${error.message.split(".")[0]}`);
    return error.message;
  } finally {
    tf.disposeVariables();
  }
}

test("an unedited export predicts as its source does, or has a warning", async () => {
  for (const folder of foldersIn("own")) {
    const { source, files, warnings } = about(folder);
    const { model } = await runSnippet(folder);
    if (!model) {
      assert.ok(warnings.length > 0, `${folder} is no model, and does not say so`);
      continue;
    }
    const exported = prediction(model);
    globalThis.fetch = async (path) => new Response(readFileSync(join(source, path)));
    const load = model instanceof tf.GraphModel ? tf.loadGraphModel : tf.loadLayersModel;
    assert.deepEqual(exported, prediction(await load(files[0])), folder);
  }
});

test("the snippets of edited exports run", async () => {
  for (const folder of foldersIn("edited")) {
    const { model, tensors } = await runSnippet(folder);
    assert.ok(model ?? Object.keys(tensors).length > 0, folder);
    tf.disposeVariables();
  }
});
