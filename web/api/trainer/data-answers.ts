// Asks a model about new rows, files or pictures. It runs in the worker.
import type { Encoder } from "../../generated/trainer-cpu/trainer-cpu";
import type { ReadQuestion } from "./data-files";
import type { Predictions } from "./data-types";
import { decodeAll, listPictures } from "./picture-decoding";

/** Pictures are answered a few at a time, so that a folder of any size fits in memory. */
const PICTURES_AT_ONCE = 16;

/** Frees `encoder`. `predict` gives logits for classes and labels, and numbers in their own units. */
export async function answer(
  encoder: Encoder,
  question: ReadQuestion,
  predict: (inputs: Float32Array) => Promise<Float32Array>,
): Promise<Predictions> {
  const answerAdded = async () => {
    const inputs = encoder.takeInputs();
    if (inputs.length > 0) encoder.addOutputs(await predict(inputs));
  };
  try {
    if ("rows" in question) encoder.addCells(question.rows);
    else if ("files" in question) for (const file of question.files) encoder.addFile(file);
    else {
      const { pictures } = await listPictures(question.pictures);
      pictures.sort((first, second) => first.path.localeCompare(second.path, "en", { numeric: true }));
      let done = 0;
      for await (const picture of decodeAll(pictures, (width, height) => encoder.workingSize(width, height))) {
        if ("reason" in picture) encoder.skip(picture.path, picture.reason);
        else encoder.addPicture(picture.path, picture.rgba, picture.width, picture.height);
        done += 1;
        if (done % PICTURES_AT_ONCE === 0) await answerAdded();
      }
    }
    await answerAdded();
    return encoder.answers();
  } finally {
    encoder.free();
  }
}
