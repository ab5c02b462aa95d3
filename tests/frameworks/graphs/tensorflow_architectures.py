"""Small TensorFlow models, written as TensorFlow 1 programs were, and a few made with Keras."""

from __future__ import annotations

from collections.abc import Callable

import tensorflow.compat.v1 as tf
import tf_keras
from cases import Task

# Takes the examples and the flag that is true in training.
Build = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def variable(*shape: int) -> tf.Variable:
    return tf.Variable(tf.random_normal(shape, stddev=0.3))


def tutorial(x: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    image = tf.reshape(x, [-1, 8, 8, 1])
    image = tf.nn.relu(tf.nn.conv2d(image, variable(3, 3, 1, 4), 1, "SAME") + variable(4))
    flat = tf.reshape(tf.nn.max_pool(image, 2, 2, "SAME"), [-1, 64])
    hidden = tf.nn.relu(tf.matmul(flat, variable(64, 6)) + variable(6))
    hidden = tf.nn.dropout(hidden, keep_prob=tf.placeholder_with_default(1.0, (), "keep"))
    return tf.matmul(hidden, variable(6, 3)) + variable(3)


def batch_norms(x: tf.Tensor, training: tf.Tensor) -> tf.Tensor:
    x = tf.layers.conv2d(x, 4, 3, 2, "same", use_bias=False)
    x = tf.nn.relu(tf.layers.batch_normalization(x, momentum=0.8, training=training))
    x = tf.layers.dense(tf.layers.flatten(x), 6, tf.tanh)
    return tf.layers.dense(tf.layers.batch_normalization(x, momentum=0.7, scale=False, training=training), 3)


def held(x: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    """A layer that does not learn, a batch norm that is never told to train, and a variable that nothing reads."""
    variable(5, 5)
    x = tf.layers.batch_normalization(tf.layers.conv2d(x, 3, 3, trainable=False))
    return tf.layers.dense(tf.reduce_mean(tf.tanh(x), [1, 2]), 2)


def image_to_image(x: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    skip = tf.nn.relu6(
        tf.layers.separable_conv2d(tf.pad(x, [[0, 0], [1, 1], [2, 0], [0, 0]], "REFLECT"), 4, 3, depth_multiplier=2)
    )
    low = tf.nn.lrn(tf.nn.avg_pool(skip, 3, 2, "SAME"), 1, alpha=0.3)
    low = tf.nn.elu(tf.nn.atrous_conv2d(low, variable(2, 2, 4, 4), 2, "SAME"))
    branches = [
        tf.layers.conv2d_transpose(low, 2, 3, 2, "same"),
        tf.image.resize_bilinear(low, (6, 6)),
        tf.image.resize_nearest_neighbor(low, (6, 6), align_corners=True),
        tf.depth_to_space(low, 2),
        skip[:, ::-1, ..., 1:3],
    ]
    return tf.layers.conv2d(tf.concat(branches, -1), 2, 1)


def text(tokens: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    x = tf.nn.embedding_lookup(variable(9, 4), tokens)
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    x = tf.nn.batch_normalization(x, mean, variance, variable(4), 1 + variable(4), 1e-3)
    x = tf.layers.max_pooling1d(tf.layers.conv1d(x, 6, 2, padding="same", activation=tf.nn.swish), 2, 2)
    queries, keys = tf.split(tf.layers.dense(x, 8), 2, -1)
    x = tf.matmul(tf.nn.softmax(tf.einsum("bqd,bkd->bqk", queries, keys)), x)
    return tf.layers.dense(tf.reduce_max(x, 1), 3)


def columns(x: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    hidden = tf.nn.relu(tf.matmul(variable(4, 5), x, transpose_b=True) + variable(4, 1))
    return tf.transpose(tf.matmul(variable(3, 4), hidden) + variable(3, 1))


def unrolled(x: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    cell = tf.nn.rnn_cell.BasicLSTMCell(4)
    outputs, _ = tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32)
    return tf.nn.xw_plus_b(outputs[-1], variable(4, 1), variable(1))


GRAPHS: dict[str, tuple[Task, Build]] = {
    "tutorial": (Task((64,), classes=3), tutorial),
    "batch-norms": (Task((6, 6, 2), classes=3), batch_norms),
    "held": (Task((5, 5, 2), (2,)), held),
    "image-to-image": (Task((6, 6, 1), (6, 6, 2)), image_to_image),
    "text": (Task((6,), classes=3, vocabulary=9), text),
    "columns": (Task((5,), classes=3), columns),
    "unrolled": (Task((4, 3), (1,)), unrolled),
}


def keras_chain(x: tf.Tensor) -> tf.Tensor:
    layers = tf_keras.layers
    x = layers.MaxPooling2D()(layers.Conv2D(4, 3, activation="relu")(layers.Rescaling(0.5, -1)(x)))
    x = layers.DepthwiseConv2D(2, padding="same", activation="gelu")(x)
    return layers.Dense(3, "softmax")(layers.Dense(6, "relu")(layers.Flatten()(x)))


def keras_attention(x: tf.Tensor) -> tf.Tensor:
    layers = tf_keras.layers
    x = layers.Conv1D(6, 2, padding="causal")(layers.Embedding(9, 4)(x))
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True))
    return layers.Dense(3, "softmax")(layers.GlobalAveragePooling1D()(layers.PReLU(shared_axes=[1])(x)))


def keras_recurrent(x: tf.Tensor) -> tf.Tensor:
    layers = tf_keras.layers
    x = layers.Bidirectional(layers.LSTM(3, return_sequences=True))(x)
    return layers.Dense(2)(layers.GRU(4)(x))


KERAS_MODELS: dict[str, tuple[Task, Callable[[tf.Tensor], tf.Tensor]]] = {
    "keras-chain": (Task((8, 8, 3), classes=3), keras_chain),
    "keras-attention": (Task((6,), classes=3, vocabulary=9), keras_attention),
    "keras-recurrent": (Task((5, 3), (2,), learning_rate=0.2), keras_recurrent),
}
