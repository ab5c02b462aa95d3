"""Keras 3, Keras 2 and h5py load what was exported."""

import io
import zipfile
from pathlib import Path
from types import ModuleType
from typing import Any

import h5py
import keras
import ml_dtypes
import numpy as np
import tf_keras
from exports import EXPORTS, FIXTURES, Exports, Identity, about, array_identity, identities, run_snippet

FOREIGN = FIXTURES.parent / "foreign"


def model_file(folder: Path) -> Path:
    (path,) = (path for path in folder.iterdir() if path.suffix in (".h5", ".keras"))
    return path


def datasets(path: Path) -> dict[str, Identity]:
    found: dict[str, Identity] = {}

    def visit(name: str, item: h5py.Group | h5py.Dataset) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            values = np.asarray(item[()])
            is_bf16 = item.attrs.get("dtype") == "bfloat16"
            found[name] = array_identity(values.view(ml_dtypes.bfloat16) if is_bf16 else values)

    source = io.BytesIO(zipfile.ZipFile(path).read("model.weights.h5")) if path.suffix == ".keras" else path
    with h5py.File(source) as file:
        file.visititems(visit)
    return found


def optimizer_state(model: keras.Model) -> list[np.ndarray]:
    return [variable.numpy() for variable in model.optimizer.variables]


def with_extra_layer(package: ModuleType, model: keras.Model) -> keras.Model:
    """A new dense layer before the last one, of that one's width."""
    layers: list[Any] = [type(layer).from_config(layer.get_config()) for layer in model.layers[1:]]
    layers.insert(-2, package.layers.Dense(model.layers[-2].kernel.shape[0], name="extra"))
    return package.Sequential([package.Input((28, 28, 1)), *layers])


class RoundTrips(Exports):
    def test_every_case(self) -> None:
        for folder in self.folders("cases/*/*/*/keras"):
            with self.subTest(folder):
                self.assertEqual(datasets(model_file(folder)), identities(about(folder)["variables"]))
                names = run_snippet(folder) if "h5py" in about(folder)["snippet"] else None
                self.assertTrue(names is None or len(names["tensors"]) == len(about(folder)["variables"]))

    def test_whole_models(self) -> None:
        for package, case in [(keras, "keras3-archive"), (tf_keras, "keras2-full-h5")]:
            with self.subTest(case):
                original = package.models.load_model(model_file(FIXTURES / case))
                whole, stripped = (
                    package.models.load_model(model_file(EXPORTS / f"keras/{edit}-{case}"))
                    for edit in ("whole", "stripped")
                )
                np.testing.assert_equal([whole.get_weights(), stripped.get_weights()], [original.get_weights()] * 2)
                np.testing.assert_equal(optimizer_state(whole), optimizer_state(original))

    def test_weights_alone(self) -> None:
        for package, case, alike in [
            (keras, "keras3-weights-h5", "keras3-archive"),
            (tf_keras, "keras2-weights-h5", "keras2-full-h5"),
        ]:
            for edit in ("whole", "stripped"):
                with self.subTest(f"{edit}-{case}"):
                    model = package.models.load_model(model_file(FIXTURES / alike), compile=False)
                    original, exported = (package.models.clone_model(model) for _ in range(2))
                    original.load_weights(model_file(FIXTURES / case))
                    exported.load_weights(model_file(EXPORTS / f"keras/{edit}-{case}"))
                    np.testing.assert_equal(exported.get_weights(), original.get_weights())

    def test_bf16(self) -> None:
        original = keras.models.load_model(model_file(FIXTURES / "keras3-archive")).get_weights()
        wanted = [weight.astype(ml_dtypes.bfloat16).astype(np.float32) for weight in original]
        np.testing.assert_equal(run_snippet(EXPORTS / "keras/bf16")["model"].get_weights(), wanted)


class WaysBack(Exports):
    def assert_predicts_as_the_tab(self, model: keras.Model, export: str) -> None:
        run = about(EXPORTS / "back" / export)
        found = model(np.reshape(run["inputs"], (-1, 28, 28, 1)).astype(np.float32)).numpy()
        logits = np.reshape(run["logits"], found.shape)
        ends_in_softmax = model.layers[-1].activation.__name__ == "softmax"
        np.testing.assert_allclose(found, keras.ops.softmax(logits) if ends_in_softmax else logits, atol=1e-4)

    def test_whole_models_come_back_with_their_optimizer(self) -> None:
        for package, export in [(keras, "mnist-keras-cnn"), (keras, "keras3-rescaling"), (tf_keras, "keras2-momentum")]:
            with self.subTest(export):
                model = package.models.load_model(model_file(EXPORTS / "back" / export))
                self.assert_predicts_as_the_tab(model, export)
                self.assertEqual(int(model.optimizer.iterations), about(EXPORTS / "back" / export)["step"])

    def test_weights_come_back(self) -> None:
        layers = keras.models.load_model(FOREIGN / "keras3-rescaling/model.keras").layers[2:-1]
        model = keras.Sequential([keras.Input((28, 28, 1)), *layers])
        model.load_weights(model_file(EXPORTS / "back/keras3-weights-batchnorm"))
        self.assert_predicts_as_the_tab(model, "keras3-weights-batchnorm")

    def test_a_layer_added_in_the_middle_comes_back_in_its_place(self) -> None:
        for package, case in [(keras, "keras3-rescaling"), (tf_keras, "keras2-momentum")]:
            with self.subTest(case):
                model = with_extra_layer(package, package.models.load_model(model_file(FOREIGN / case)))
                model.load_weights(model_file(EXPORTS / f"back/{case}-extended"))
                self.assert_predicts_as_the_tab(model, f"{case}-extended")
