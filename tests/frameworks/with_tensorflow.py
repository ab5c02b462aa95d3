"""TensorFlow restores what was exported, by name and by object."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from exports import EXPORTS, FIXTURES, Exports, Identity, array_identity, run_snippet, saved

VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"
KERAS_RUNS = {
    "tf2-keras3-adam": (keras, keras.optimizers.Adam),
    "tf2-keras2-adam": (tf_keras, tf_keras.optimizers.Adam),
    "tf2-keras2-legacy-adam": (tf_keras, tf_keras.optimizers.legacy.Adam),
}
IMAGES = np.random.default_rng(0).normal(size=(8, 6, 6, 1)).astype(np.float32)


def prefix(export: str) -> str:
    return str(EXPORTS / export / "model")


def objects(variables: dict[str, Any]) -> tf.train.Checkpoint:
    """Nested objects, with a variable at each path."""
    children: dict[str, Any] = {}
    for path, variable in variables.items():
        first, _, rest = path.partition("/")
        children[first] = {**children.get(first, {}), rest: variable} if rest else variable
    return tf.train.Checkpoint(**{name: objects(it) if isinstance(it, dict) else it for name, it in children.items()})


def blank(wanted: Identity) -> tf.Variable:
    return tf.Variable(tf.zeros(wanted[1], tf.int64) if wanted[0] == "i64" else tf.fill(wanted[1], np.nan))


def convnet(package: ModuleType, optimizer: Callable[[], Any] | None = None) -> keras.Model:
    """The model of the Keras fixtures."""
    layers = package.layers
    stem = [package.Input((6, 6, 1)), layers.Conv2D(3, 3, activation="relu"), layers.BatchNormalization()]
    hidden = [layers.Dense(5, activation="relu") for _ in range(3)]
    model = package.Sequential([*stem, layers.Flatten(), *hidden, layers.Dense(4)])
    if optimizer:
        model.compile(optimizer(), "mse", run_eagerly=True)
        model.train_on_batch(IMAGES, np.zeros((8, 4)))
    return model


def training_state(model: keras.Model) -> tf.train.Checkpoint:
    return tf.train.Checkpoint(model=model, optimizer=model.optimizer, step=tf.Variable(0, dtype=tf.int64))


class RoundTrips(Exports):
    def test_bundles(self) -> None:
        def identities_of(tensors: dict[str, Any]) -> dict[str, Identity]:
            return {key: array_identity(tensor) for key, tensor in tensors.items()}

        self.check_cases("tf-bundle", identities_of, may_add={GRAPH, f"save_counter{VALUE}"})


class ByObject(Exports):
    def assert_restores(self, export: str, wanted: dict[str, Identity]) -> None:
        variables = {path: blank(identity) for path, identity in wanted.items()}
        objects(variables).restore(prefix(export)).assert_existing_objects_matched().assert_consumed()
        self.assertEqual({path: array_identity(it.numpy()) for path, it in variables.items()}, wanted)

    def setUp(self) -> None:
        flat, nested = saved("tf2-110-variables"), saved("tf2-110-nested")
        self.four = {path: flat[path + VALUE] for path in ("init3", "init55", "init60", "more4")}
        self.nested = {path: nested[path + VALUE] for path in ("init/item3", "more/item4")}

    def test_four_of_110(self) -> None:
        self.assert_restores("four-of-110", self.four)

    def test_items_of_a_list(self) -> None:
        wanted = [saved("tf2-110-in-lists")[f"initList/{position}{VALUE}"] for position in (0, 2)]
        first, third = map(blank, wanted)
        status = tf.train.Checkpoint(initList=[first, None, third]).restore(prefix("from-lists"))
        status.assert_existing_objects_matched()
        self.assertEqual([array_identity(it.numpy()) for it in (first, third)], wanted)

    def test_renamed(self) -> None:
        scoped = {path.replace("init/", "encoder/layers/"): it for path, it in self.nested.items()}
        self.assert_restores("renamed-scope", scoped)
        self.assert_restores("renamed-regex", {path.replace("init", "block/w"): it for path, it in self.four.items()})

    def test_merged(self) -> None:
        self.assert_restores("merged-tf2", self.four | self.nested)
        both = {f"{scope}/{path}": it for scope in "ab" for path, it in self.four.items()}
        self.assert_restores("merged-tf2-scoped", both)

    def test_from_pytorch(self) -> None:
        run_snippet(EXPORTS / "pytorch-as-tf2")
        wanted = {name.replace(".", "/"): it for name, it in saved("pytorch-state-dict").items()}
        self.assert_restores("pytorch-as-tf2", wanted)

    def test_trained_in_the_tab(self) -> None:
        for folder in self.folders("trained-as-tf2/*"):
            tensors = {key.removesuffix(VALUE): it for key, it in run_snippet(folder)["tensors"].items()}
            wanted = {path: array_identity(it) for path, it in tensors.items() if path not in (GRAPH, "save_counter")}
            self.assert_restores(str(folder), wanted)

    def test_keras_predicts_the_same_stripped_and_trains_the_same_whole(self) -> None:
        def next_weights(model: keras.Model) -> list[np.ndarray]:
            model.train_on_batch(IMAGES, np.ones((8, 4)))
            return model.get_weights()

        for case, (package, optimizer) in KERAS_RUNS.items():
            with self.subTest(case):
                original, whole, scoped = (convnet(package, optimizer) for _ in range(3))
                training_state(original).restore(str(FIXTURES / case / "ckpt-1")).assert_consumed()

                for edit, attribute in {"stripped": "model", "moved": "encoder"}.items():
                    bare = convnet(package)
                    status = tf.train.Checkpoint(**{attribute: bare}).restore(prefix(f"{edit}-{case}"))
                    status.assert_existing_objects_matched().expect_partial()
                    np.testing.assert_array_equal(bare(IMAGES), original(IMAGES))

                training_state(whole).restore(prefix(f"whole-{case}")).assert_consumed()
                status = tf.train.Checkpoint(run=training_state(scoped)).restore(prefix(f"scoped-{case}"))
                status.assert_existing_objects_matched().expect_partial()
                wanted = next_weights(original)
                np.testing.assert_equal([next_weights(whole), next_weights(scoped)], [wanted, wanted])


class ByName(Exports):
    def assert_restores(self, export: str, wanted: dict[str, Identity], with_adam: bool = False) -> None:
        v1 = tf.compat.v1
        with tf.Graph().as_default(), v1.Session() as session:
            variables = {name: v1.get_variable(name, shape) for name, (_, shape, _) in wanted.items()}
            if with_adam:
                v1.train.AdamOptimizer().minimize(sum(map(tf.reduce_sum, variables.values())))
            v1.train.Saver(var_list=v1.trainable_variables() if with_adam else None).restore(session, prefix(export))
            self.assertEqual({name: array_identity(it) for name, it in session.run(variables).items()}, wanted)

    def test_stripped(self) -> None:
        trainable = {name: it for name, it in saved("tf1-adam").items() if name in saved("tf1-adam-trainable-only")}
        self.assert_restores("stripped-tf1", trainable, with_adam=True)

    def test_merged(self) -> None:
        self.assert_restores("merged-tf1", saved("tf1-graph-v1") | saved("tf1-graph-v2"))

    def test_colliding_after_scoping(self) -> None:
        both = {f"{side}/{name}": it for side in "ab" for name, it in saved(f"tf1-collide-{side}").items()}
        self.assert_restores("merged-tf1-scoped", both)

    def test_from_tf2(self) -> None:
        paths = ("init3", "init55", "init60", "more4")
        self.assert_restores("tf2-as-plain", {path: saved("tf2-110-variables")[path + VALUE] for path in paths})

    def test_the_checkpoint_file_names_the_export(self) -> None:
        self.assertEqual(tf.train.latest_checkpoint(EXPORTS / "merged-tf1"), prefix("merged-tf1"))
