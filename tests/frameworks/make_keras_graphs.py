"""Has Keras train each model of keras_models.py for a few steps of plain SGD, and saves it before and after.

Usage: make_keras_graphs.py FOLDER [REGEX], where REGEX picks among names such as `keras2-series-h5`.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras2
from keras_models import CASES, Case

STEPS = 8
BATCH_SIZE = 6
LEARNING_RATE = 0.01
# For each version, the endings of its cases' names and the files that they are saved as.
VERSIONS = {
    "keras3": (keras3, {"archive": "model.keras", "h5": "model.h5"}),
    "keras2": (keras2, {"archive": "model.keras", "h5": "model.h5"}),
}


def build(keras: ModuleType, case: Case) -> keras3.Model:
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    start = keras.Input(case.inputs)
    built = case.build(keras, start)
    model = keras.Sequential([start, *built]) if isinstance(built, list) else keras.Model(start, built)
    # Biases that are all zero and scales that are all one would hide a wrong layout.
    random = np.random.default_rng(1)
    for weight in model.weights:
        if "float" in str(weight.dtype) and not re.search("(^|/)(mean|variance)", weight.name):
            weight.assign_add(random.uniform(-0.05, 0.05, weight.shape).astype(np.float32))
    if not case.trains:
        settle_norms(keras, model, random.standard_normal((BATCH_SIZE, *case.inputs), dtype=np.float32))
    return model


def settle_norms(keras: ModuleType, model: keras3.Model, x: np.ndarray) -> None:
    """Gives each batch norm the statistics of one batch, without which a deep model's outputs are all alike."""
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(x, training=True)


def examples(case: Case, output: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(2)
    count = STEPS * BATCH_SIZE if case.trains else 2
    x = random.standard_normal((count, *case.inputs), dtype=np.float32)
    if case.vocabulary:
        x = random.integers(0, case.vocabulary, x.shape)
        x[:, 0] = np.maximum(x[:, 0], 1)
    if case.padded:
        for example in x:
            example[random.integers(2, len(example) + 1) :] = 0
    if case.loss == "cross-entropy":
        labels = np.arange(count * np.prod(output[:-1], dtype=int)) % output[-1]
        return x, random.permutation(labels).reshape(count, *output[:-1])
    y = random.standard_normal((count, *output), dtype=np.float32)
    return x, (y > 0).astype(np.float32) if case.loss == "binary-cross-entropy" else y


def loss_function(keras: ModuleType, case: Case, model: keras3.Model) -> keras3.Loss:
    activation = getattr(model.layers[-1], "activation", keras.activations.linear)
    raw = activation is keras.activations.linear
    return {
        "cross-entropy": keras.losses.SparseCategoricalCrossentropy(from_logits=raw),
        "binary-cross-entropy": keras.losses.BinaryCrossentropy(from_logits=raw),
        "mse": keras.losses.MeanSquaredError(),
    }[case.loss]


def write(keras: ModuleType, case: Case, files: list[Path]) -> None:
    model = build(keras, case)
    x, y = examples(case, model.output_shape[1:])
    measure = loss_function(keras, case, model)

    def save(subfolder: str) -> float:
        for file in files:
            (file.parent / subfolder).mkdir(parents=True, exist_ok=True)
            model.save(file.parent / subfolder / file.name)
        return float(measure(y, model(x, training=False)))

    def step(start: int) -> float:
        batch = slice(start, start + BATCH_SIZE)
        with tf.GradientTape() as tape:
            loss = measure(y[batch], model(x[batch], training=True))
        gradients = tape.gradient(loss, model.trainable_weights)
        for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
            weight.assign_sub(LEARNING_RATE * tf.convert_to_tensor(gradient))
        return float(loss)

    outputs = np.array(model(x, training=False))
    before = save(".")
    losses = [step(start) for start in range(0, len(x), BATCH_SIZE)] if case.trains else []
    after = save("trained") if case.trains else before
    recipe = {"loss": case.loss, "batchSize": BATCH_SIZE, "learningRate": LEARNING_RATE}
    outcome = {"writer": f"{keras.__name__} {keras.__version__}", "before": before, "losses": losses, "after": after}
    for file in files:
        np.savez_compressed(file.parent / "data.npz", x=x, y=y, outputs=outputs)
        (file.parent / "expected.json").write_text(json.dumps({"files": [file.name], **recipe, **outcome}) + "\n")


def main(output: Path, pattern: str = "") -> None:
    for name, case in CASES.items():
        for version, (keras, formats) in VERSIONS.items():
            files = [output / f"{version}-{name}-{ending}" / file for ending, file in formats.items()]
            files = [file for file in files if re.search(pattern, file.parent.name)]
            for file in files:
                shutil.rmtree(file.parent, ignore_errors=True)
            if files:
                write(keras, case, files)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
