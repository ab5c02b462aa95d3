"""Trains TensorFlow models and saves their graphs in each form. Usage: make_tensorflow.py FOLDER [PATTERN]"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

# `tf.layers` needs it, before TensorFlow is imported.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow.compat.v1 as tf
import tf_keras
from cases import BATCH_SIZE, TRAINED, Case, Task, batches, run, write_training
from google.protobuf.json_format import MessageToDict
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer
from tensorflow_architectures import GRAPHS, KERAS_MODELS, Build

tf.logging.set_verbosity(tf.logging.ERROR)

# Takes a frozen graph, the names of its input and output nodes, and a folder.
Save = Callable[[tf.GraphDef, str, str, Path], None]


def save_frozen(graph: tf.GraphDef, _input: str, _output: str, folder: Path) -> None:
    (folder / "model.pb").write_bytes(graph.SerializeToString())


def save_onnx(graph: tf.GraphDef, input_name: str, output: str, folder: Path) -> None:
    import tf2onnx

    # It numbers the tensors that it makes, and differently each time, so only the losses can be compared.
    if folder == TRAINED:
        return
    names = {"input_names": [f"{input_name}:0"], "output_names": [f"{output}:0"]}
    tf2onnx.convert.from_graph_def(graph, **names, opset=15, output_path=str(folder / "model.onnx"))


def save_tfjs(graph: tf.GraphDef, _input: str, output: str, folder: Path) -> None:
    """As TensorFlow.js's converter does it: fuses operators, and moves every constant out of the JSON."""
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph, name="")
        imported.add_to_collection("train_op", imported.get_operation_by_name(output))
        meta = tf.train.export_meta_graph()
    for node in meta.graph_def.node:
        node.device = "/device:CPU:0"
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.optimizers[:] = ["pruning", "dependency", "remap"]
    graph = tf_optimizer.OptimizeGraph(config, meta)
    weights, data = [], b""
    for node in sorted(graph.node, key=lambda node: node.name):
        if node.op == "Const":
            array = tf.make_ndarray(node.attr["value"].tensor)
            array = array.astype(np.int32) if array.dtype == np.int64 else array
            weights.append({"name": node.name, "shape": array.shape, "dtype": array.dtype.name})
            data += array.tobytes()
            for field, _ in node.attr["value"].tensor.ListFields():
                if field.name not in ("dtype", "tensor_shape"):
                    node.attr["value"].tensor.ClearField(field.name)
    manifest = [{"paths": ["weights.bin"], "weights": weights}]
    model = {"format": "graph-model", "modelTopology": MessageToDict(graph), "weightsManifest": manifest}
    (folder / "model.json").write_text(json.dumps(model))
    (folder / "weights.bin").write_bytes(data)


def loss_of(task: Task, outputs: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    if task.classes:
        return tf.losses.sparse_softmax_cross_entropy(targets, outputs)
    return tf.losses.mean_squared_error(targets, outputs)


def write_graph(task: Task, build: Build, save: Save | None = None, *, is_old: bool = False) -> None:
    """Without `save` it writes a checkpoint. An old one has reference variables, Switch nodes and an iterator."""
    x, y = task.data()
    if is_old:
        tf.disable_control_flow_v2()
    else:
        tf.enable_control_flow_v2()
    with tf.Graph().as_default() as graph, tf.Session() as session, tf.variable_scope("", use_resource=not is_old):
        tf.set_random_seed(1)
        if is_old:
            examples = tf.data.Dataset.from_tensor_slices((x[:1], y[:1])).repeat().batch(BATCH_SIZE)
            inputs, targets = tf.data.make_one_shot_iterator(examples).get_next()
        else:
            inputs, targets = (tf.placeholder(array.dtype, (None, *array.shape[1:])) for array in (x, y))
        training = tf.placeholder_with_default(False, (), "is_training")
        outputs = tf.identity(build(inputs, training), "outputs")
        loss = loss_of(task, outputs, targets)
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            update = tf.train.GradientDescentOptimizer(task.learning_rate).minimize(loss)
        saver = tf.train.Saver()
        session.run(tf.global_variables_initializer())
        # Converters merge or drop tensors that are equal or all zero, which a trained model has none of.
        session.run([it.assign_add(tf.random_normal(it.shape, stddev=0.03)) for it in tf.global_variables()])

        def keep(folder: Path) -> float:
            folder.mkdir(exist_ok=True)
            if save:
                frozen = tf.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["outputs"])
                save(frozen, inputs.op.name, "outputs", folder)
            else:
                saver.save(session, str(folder / "model.ckpt"), write_state=False, strip_default_attrs=not is_old)
            return float(session.run(loss, {inputs: x, targets: y}))

        before = keep(Path())
        feeds = [{inputs: some, targets: theirs, training: True} for some, theirs in batches(x, y)]
        losses = [float(session.run([loss, update], feed)[0]) for feed in feeds]
        write_training(task, x, y, before, losses, keep(TRAINED))


def write_keras(task: Task, build: Callable[[tf.Tensor], tf.Tensor], save: Save) -> None:
    x, y = task.data()
    tf.enable_control_flow_v2()
    tf_keras.backend.clear_session()
    tf_keras.utils.set_random_seed(0)
    inputs = tf_keras.Input(task.inputs)
    model = tf_keras.Model(inputs, build(inputs))
    model.set_weights([weight + np.random.normal(0, 0.03, weight.shape) for weight in model.get_weights()])
    model.compile(
        tf_keras.optimizers.SGD(task.learning_rate), "sparse_categorical_crossentropy" if task.classes else "mse"
    )

    def keep(folder: Path) -> float:
        folder.mkdir(exist_ok=True)
        traced = tf.function(model).get_concrete_function(tf.TensorSpec((None, *task.inputs), name="x"))
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        # Freezing numbers some of Keras's weights, and differently each time, so only the losses can be compared.
        if folder != TRAINED:
            save(frozen.graph.as_graph_def(), "x", frozen.outputs[0].op.name, folder)
        return model.test_on_batch(x, y)

    before = keep(Path())
    losses = [model.train_on_batch(some, theirs) for some, theirs in batches(x, y)]
    write_training(task, x, y, before, losses, keep(TRAINED))


SAVES: dict[str, Save] = {"frozen": save_frozen, "tfjs": save_tfjs, "onnx-tf2onnx": save_onnx}
# Freezing loses what does not learn and how batch norms move, and only tf2onnx turns a loop into a recurrent layer.
LEFT_OUT = {"held": list(SAVES), "batch-norms": list(SAVES), "keras-recurrent": ["frozen", "tfjs"]}
# It leaves the random numbers of a dropout that is switched off in the graph.
LEFT_OUT["tutorial"] = ["onnx-tf2onnx"]


def cases() -> dict[str, Case]:
    found: dict[str, Case] = {}
    for name, (task, build) in GRAPHS.items():
        found[f"tf1-{name}"] = partial(write_graph, task, build)
        found[f"tf1-{name}-old"] = partial(write_graph, task, build, is_old=True)
    for write, models in ((write_graph, GRAPHS), (write_keras, KERAS_MODELS)):
        for name, (task, build) in models.items():
            for form, save in SAVES.items():
                if form not in LEFT_OUT.get(name, []):
                    found[f"{form}-{name}"] = partial(write, task, build, save)
    return found


if __name__ == "__main__":
    run(cases())
