"""TensorFlow and Keras get from an export to the source's own format what they got from the source."""

import contextlib
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from exports import EXPORTS, FIXTURES, Exports, about, array_identity, exported_file, run_snippet, saved, source_files
from with_keras import datasets

# A TF2 export writes its own.
BOOKKEEPING = ("_CHECKPOINTABLE_OBJECT_GRAPH", "save_counter/")


def bundle(prefix: str) -> dict[str, Any]:
    reader = tf.train.load_checkpoint(prefix)
    keys = [key for key in reader.get_variable_to_shape_map() if not key.startswith(BOOKKEEPING)]
    return {key: array_identity(reader.get_tensor(key)) for key in keys}


def description(path: Path) -> dict[str, Any]:
    """A Keras file's layers, and its other files."""
    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name == "config.json" or name.startswith("assets/")]
            return {name: archive.read(name) for name in names if not name.endswith("/")}
    with h5py.File(path) as file:
        return {key: json.loads(file.attrs[key]) for key in ("model_config", "training_config") if key in file.attrs}


def has_lambda(folder: Path) -> bool:
    """Loading such a layer runs code from the file."""
    return "Lambda" in str(description(exported_file(folder)))


def loaded_weights(path: Path) -> list[Any] | None:
    """Nothing for weights alone, or for a model with a Lambda layer, whose code must not run."""
    described = description(path)
    if not described or "Lambda" in str(described):
        return None
    is_keras_3 = path.suffix == ".keras" or "DTypePolicy" in str(described)
    with contextlib.redirect_stdout(io.StringIO()):
        model = (keras if is_keras_3 else tf_keras).models.load_model(path, compile=False)
    return [array_identity(weight) for weight in model.get_weights() if isinstance(weight, np.ndarray)]


class OwnFormat(Exports):
    def test_bundles(self) -> None:
        for folder in self.folders("own/**/tf-bundle"):
            with self.subTest(folder):
                try:
                    source = bundle(str(source_files(folder)[0]).removesuffix(".index"))
                except tf.errors.UnimplementedError:
                    # Only a graph restores a V1 file's slices. The case's maker recorded what one got.
                    source = saved(Path(about(folder)["source"]))
                (index,) = folder.glob("*.index")
                self.assertEqual(bundle(str(index).removesuffix(".index")), source)
                has_graph = any(Path(about(folder)["source"]).rglob("saved_model.pb"))
                has_graph |= any(path.suffix == ".meta" for path in source_files(folder))
                self.assertTrue(about(folder)["warnings"] or not has_graph, "the graph is lost without a warning")

    def test_keras(self) -> None:
        for folder in self.folders("own/**/keras"):
            with self.subTest(folder):
                paths = exported_file(folder), source_files(folder)[0]
                if len(source_files(folder)) > 1:
                    # The layers are in a file of their own, so the source is loaded as weights.
                    self.assertEqual(*map(datasets, paths))
                    continue
                found = [(datasets(path), description(path), loaded_weights(path)) for path in paths]
                self.assert_same_or_warned(folder, *found)

    def test_a_vocabulary_survives(self) -> None:
        source = keras.models.load_model(FIXTURES.parent / "exporting/keras3-vocabulary/words.keras")
        words = tf.constant([["kelp"], [source.layers[0].get_vocabulary()[3]]])
        np.testing.assert_array_equal(run_snippet(EXPORTS / "vocabulary")["model"](words), source(words))

    def test_the_snippets_of_edited_exports_run(self) -> None:
        self.check_snippets("tf-bundle")
        self.check_snippets("keras", unless=has_lambda)
