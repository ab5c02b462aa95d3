"""Writes tests/fixtures/untrainable: graphs that can be drawn but not trained. Usage: python THIS onnx|tensorflow"""

import json
import os
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "untrainable"


def enter(name: str, files: list[str]) -> None:
    """Works inside the case's folder, so that no path ends up in its files."""
    (FOLDER / name).mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER / name)
    Path("expected.json").write_text(json.dumps({"files": files}) + "\n")


def make_onnx() -> None:
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    shapes = {"stem.weight": (4, 1, 3, 3, 3), "head.weight": (2, 4), "head.bias": (2,)}
    nodes = [
        helper.make_node("Conv", ["volume", "stem.weight"], ["a"], "/stem/Conv"),
        helper.make_node("Mystery", ["a", "hint"], ["b"], "/Mystery", domain="example"),
        helper.make_node("Add", ["a", "b"], ["c"], "/Add"),
        helper.make_node("Shape", ["c"], ["shape"], "/Shape"),
        helper.make_node("Reshape", ["c", "shape"], ["d"], "/Reshape"),
        helper.make_node("Transpose", ["head.weight"], ["turned"], "/head/Transpose"),
        helper.make_node("Gemm", ["d", "turned", "head.bias"], ["scores"], "/head/Gemm"),
    ]
    volume, hint, scores = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in [("volume", [1, 1, 3, 3, 3]), ("hint", [1, 4]), ("scores", [1, 2])]
    )
    weights = [numpy_helper.from_array(np.ones(shape, np.float32), name) for name, shape in shapes.items()]
    enter("onnx-unknown-operator", ["model.onnx"])
    onnx.save(helper.make_model(helper.make_graph(nodes, "volumes", [volume, hint], [scores], weights)), "model.onnx")


def make_tensorflow() -> None:
    import keras
    import tensorflow.compat.v1 as tf

    volume = keras.Input((3, 3, 3, 1), name="volume")
    hint = keras.Input((4,), name="hint")
    features = keras.layers.Flatten(name="flat")(keras.layers.Conv3D(4, 3, name="stem")(volume))
    scores = keras.layers.Dense(2, name="head")(keras.layers.Concatenate(name="join")([features, hint]))
    enter("keras-two-inputs", ["model.keras"])
    keras.Model([volume, hint], scores).save("model.keras")

    enter("tf1-conv3d", ["model.index", "model.data-00000-of-00001", "model.meta"])
    with tf.Graph().as_default(), tf.Session() as session:
        volume = tf.placeholder(tf.float32, [None, 3, 3, 3, 1], "volume")
        targets = tf.placeholder(tf.float32, [None, 2], "targets")
        stem = tf.nn.conv3d(volume, tf.Variable(tf.ones([3, 3, 3, 1, 4]), name="stem"), [1] * 5, "VALID")
        scores = tf.matmul(tf.reshape(stem, [-1, 4]), tf.Variable(tf.ones([4, 2]), name="head"))
        tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.squared_difference(scores, targets)))
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, "./model", write_state=False)


if __name__ == "__main__":
    {"onnx": make_onnx, "tensorflow": make_tensorflow}[sys.argv[1]]()
