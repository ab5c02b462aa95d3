"""Small Keras models that between them use every layer that Weightroom reads. Each builds in Keras 2 and 3."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import tensorflow as tf
from keras import KerasTensor, Layer

Built = KerasTensor | list[Layer]
Builder = Callable[[ModuleType, KerasTensor], Built]


@dataclass(frozen=True)
class Case:
    """`build` takes the Keras module and the input tensor, and gives the output or a list of layers."""

    build: Builder
    inputs: tuple[int, ...]
    loss: str = "mse"
    vocabulary: int = 0
    padded: bool = False
    trains: bool = True


CASES: dict[str, Case] = {}


def case(*inputs: int, **options: str | int) -> Callable[[Builder], None]:
    def register(build: Builder) -> None:
        CASES[build.__name__.replace("_", "-")] = Case(build, inputs, **options)

    return register


def is_keras3(k: ModuleType) -> bool:
    return k.__name__ == "keras"


@case(9, 8, 2, loss="cross-entropy")
def chain(k: ModuleType, _: KerasTensor) -> Built:
    n = k.layers
    features = [n.Rescaling(0.5, -0.1), n.ZeroPadding2D(), n.Conv2D(4, 3), n.BatchNormalization(), n.ReLU()]
    head = [n.Flatten(), n.BatchNormalization(momentum=0.8), n.Dense(3, activation="softmax")]
    return [*features, n.AveragePooling2D(3, 2, "same"), *head]


@case(9, 11, 4)
def convolutions(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.Conv2D(6, (3, 2), padding="same", dilation_rate=(2, 1), groups=2, activation="elu")(x)
    x = n.DepthwiseConv2D(3, 2, "same", depth_multiplier=2, activation="softplus")(x)
    x = n.SeparableConv2D(5, (2, 3), depth_multiplier=2, use_bias=False, activation="softsign")(x)
    x = n.Conv2DTranspose(3, (3, 2), (2, 3), "same", activation="mish")(x)
    x = n.Conv2DTranspose(2, 2, 3, "valid")(n.Cropping2D(((1, 3), (2, 4)))(x))
    return n.Conv2DTranspose(2, 3, 2, "same", output_padding=1)(n.MaxPooling2D((4, 3))(x))


@case(14, 3)
def series(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.BatchNormalization()(n.Conv1D(4, 3, padding="causal", dilation_rate=2, use_bias=False)(x))
    x = n.SeparableConv1D(5, 3, padding="same", activation="hard_sigmoid")(n.ZeroPadding1D((2, 1))(x))
    x = n.AveragePooling1D(3, 2, "same")(n.DepthwiseConv1D(2, depth_multiplier=2, activation="tanh")(x))
    x = n.Cropping1D((1, 2))(n.UpSampling1D(2)(n.Conv1DTranspose(3, 3, 2, "same")(x)))
    return n.Dense(2)(n.Concatenate()([n.GlobalMaxPooling1D()(x), n.Flatten()(x)]))


@case(6, 5, 4)
def norms(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.PReLU(shared_axes=[1, 2])(n.GroupNormalization(2)(n.Conv2D(6, 2)(x)))
    x = n.LayerNormalization()(n.Conv2D(4, 1)(x))
    x = n.PReLU()(n.BatchNormalization(scale=False)(n.Dense(5, use_bias=False)(x)))
    x = n.LayerNormalization(axis=[1, 2, 3], center=False)(x)
    x = n.GroupNormalization(-1)(n.Reshape((20, 5))(x))
    x = n.UnitNormalization()(n.BatchNormalization(axis=1, center=False)(x))
    return n.Dense(2)(n.Flatten()(x))


@case(5)
def activations(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.Dense(6)(x * 0.3)
    layers = [n.ReLU(0.7, 0.1), n.ReLU(threshold=0.2), n.ReLU(1.0, 0.2, 0.3), n.LeakyReLU(0.2), n.ELU(0.5), n.Softmax()]
    named = [n.Activation(name) for name in ("exponential", "selu", "gelu", "sigmoid", "log_softmax", "swish")]
    if is_keras3(k):
        named += [n.Activation(name) for name in ("relu6", "leaky_relu", "hard_silu", "hard_tanh", "log_sigmoid")]
    return n.Dense(2)(n.Concatenate()([layer(x) for layer in layers + named]))


@case(6, 6, 3, loss="cross-entropy")
def merges(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    a, b = n.Conv2D(4, 3, padding="same")(x), n.Conv2D(4, 1)(x)
    gate = n.Dense(4, activation="sigmoid")(n.GlobalAveragePooling2D()(a))
    spatial = n.Conv2D(4, 1)(n.GlobalMaxPooling2D(keepdims=True)(b))
    x = n.Concatenate(axis=1)([n.Multiply()([a, gate]), n.Multiply()([b, n.Reshape((1, 1, 4))(gate)])])
    y = n.Average()([n.Maximum()([a, b]), n.Minimum()([a, spatial]), n.Subtract()([a, b])])
    x = n.Concatenate()([n.Flatten()(n.MaxPooling2D(3)(x)), n.Flatten()(n.AveragePooling2D(3)(y))])
    u, v = n.Dense(4)(x), n.Dense(4)(x)
    return n.Dense(3)(n.Concatenate()([u, n.Dot(1)([u, v]), n.Dot(-1, normalize=True)([u, v])]))


@case(6, 8, 2)
def shapes(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.UpSampling2D((2, 1), interpolation="bilinear")(n.Conv2D(3, 3)(x))
    x = n.Resizing(4, 7, interpolation="nearest")(n.CenterCrop(7, 5)(n.Resizing(10, 8)(x)))
    x = n.Reshape((7, -1))(n.Permute((2, 1, 3))(x))
    x = n.Dot((1, 1))([n.Dense(3)(x), n.Dense(2, activation="softmax")(x)])
    return n.TimeDistributed(n.Dense(2))(n.RepeatVector(3)(n.Flatten()(x)))


@case(8, 8, 1)
def unet(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    skip = n.Conv2D(3, 3, padding="same", activation="relu")(x)
    code = n.Dense(32, activation="tanh")(n.Dense(5)(n.Flatten()(n.MaxPooling2D()(skip))))
    x = n.Concatenate()([n.UpSampling2D()(n.Reshape((4, 4, 2))(code)), skip])
    return n.Conv2D(2, 1, activation="sigmoid")(x)


@case(6, 6, 2, loss="cross-entropy")
def segmentation(k: ModuleType, _: KerasTensor) -> Built:
    return [k.layers.Conv2D(4, 3, padding="same", activation="relu"), k.layers.Conv2D(3, 1, activation="softmax")]


@case(6, 3)
def recurrent(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.GRU(4, reset_after=False, recurrent_activation="hard_sigmoid", return_sequences=True)(x)
    x = n.Bidirectional(n.GRU(3, return_sequences=True), merge_mode="sum")(x)
    x = n.LSTM(4, go_backwards=True, return_sequences=True, use_bias=False)(x)
    x = n.RNN(n.LSTMCell(3), return_sequences=True)(x)
    return n.Dense(2)(n.Bidirectional(n.SimpleRNN(3), merge_mode="ave")(x))


@case(5, 3)
def encoder_decoder(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    _, output, cell = n.LSTM(4, return_state=True)(x)
    decoded = n.LSTM(4, return_sequences=True)(x, initial_state=[output, cell])
    steps, forward, backward = n.Bidirectional(n.GRU(2, return_sequences=True, return_state=True))(x)
    last = n.GRU(4)(n.Attention()([decoded, steps]), initial_state=n.Concatenate()([forward, backward]))
    return n.Dense(2)(last)


@case(7, loss="binary-cross-entropy", vocabulary=12, padded=True)
def masked_tokens(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.Dense(4)(n.Embedding(12, 5, mask_zero=True)(x))
    attended = n.Dense(4)(x)
    attended = n.LayerNormalization()(n.Add()([attended, n.MultiHeadAttention(2, 3)(attended, attended)]))
    steps = n.Bidirectional(n.LSTM(3, return_sequences=True))(n.Attention(True)([x, x]))
    first = n.LSTM(2, go_backwards=True)(x)
    pooled = [n.GlobalAveragePooling1D()(x), n.GlobalMaxPooling1D()(steps), n.GRU(3)(steps), first]
    pooled += [n.GRU(2)(x, initial_state=first), n.GlobalAveragePooling1D()(attended)]
    return n.Dense(1, activation="sigmoid")(n.Concatenate()(pooled))


@case(6, 3, padded=True)
def masked_series(k: ModuleType, _: KerasTensor) -> Built:
    n = k.layers
    return [n.Masking(), n.SimpleRNN(4, return_sequences=True), n.TimeDistributed(n.Dense(3)), n.LSTM(3), n.Dense(2)]


@case(6, loss="cross-entropy", vocabulary=9)
def language_model(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.Embedding(9, 8)(x)
    x = x + n.MultiHeadAttention(2, 3, value_dim=4)(x, x, use_causal_mask=True)
    memory = n.Conv1D(5, 2)(x)
    x = n.MultiHeadAttention(3, 2, use_bias=False, output_shape=6)(query=x, value=memory, key=n.Dense(4)(memory))
    return n.EinsumDense("abc,cd->abd", (6, 9), bias_axes="d")(x)


@case(6, 4)
def operators(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    x = n.Dense(6)(x / 2.0 - 0.5)
    x = (1.0 - x[:, 1:, :3]) * x[:, :-1, 3:] + 2.0 / (x[:, :5, ::2] ** 2 + 1.0)
    if is_keras3(k):
        o = k.ops
        y = o.concatenate([o.mean(x, axis=1), o.max(o.tanh(x), axis=-2), -x[:, -1], o.sum(o.abs(x), 2)], axis=-1)
        z = o.matmul(o.transpose(x, (0, 2, 1)), o.softmax(x))
        z = o.squeeze(o.expand_dims(o.reshape(o.relu(z), (-1, 9)), 1), 1)
    else:
        parts = [tf.reduce_mean(x, axis=1), tf.reduce_max(tf.tanh(x), axis=-2), -x[:, -1], tf.reduce_sum(abs(x), 2)]
        y = tf.concat(parts, axis=-1)
        z = tf.matmul(tf.transpose(x, (0, 2, 1)), tf.nn.softmax(x))
        z = tf.squeeze(tf.expand_dims(tf.reshape(tf.nn.relu(z), (-1, 9)), 1), 1)
    return n.Dense(2)(n.Concatenate()([y, z]) * 0.1)


@case(6, 6, 3)
def shared(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    inner = k.Input((6, 6, 3))
    block = k.Model(inner, n.Add()([inner, n.Conv2D(3, 3, padding="same", activation="tanh")(inner)]))
    tower = k.Sequential([k.Input((6, 6, 3)), n.Conv2D(2, 3, 2), n.Flatten(), n.Dense(4)])
    again = n.Dense(4, activation="tanh")
    return n.Dense(2)(again(again(tower(block(block(x))) - tower(x))))


@case(7, 7, 3, loss="cross-entropy")
def frozen_base(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    inner = k.Input((7, 7, 3))
    base = k.Model(inner, n.ReLU(6.0)(n.BatchNormalization()(n.Conv2D(4, 3)(inner))), name="base")
    base.trainable = False
    x = n.Normalization(mean=[0.1, 0.2, -0.1], variance=[1.5, 0.5, 2.0])(x / 1.5)
    return n.Dense(3)(n.GlobalAveragePooling2D()(base(x, training=False)))


@case(4)
def adapted(k: ModuleType, x: KerasTensor) -> Built:
    n = k.layers
    first, second = n.Normalization(), n.Normalization()
    first.adapt(tf.random.normal((20, 4), 0.5, 2))
    second.adapt(tf.random.normal((20, 3), -0.5, 3))
    return n.Dense(1)(second(n.Dense(3)(first(x))))


@case(3, 6, 6, 2)
def video(k: ModuleType, _: KerasTensor) -> Built:
    n = k.layers
    frames = [n.Conv2D(3, 3, activation="relu"), n.MaxPooling2D(), n.Flatten(), n.Dense(4)]
    return [*map(n.TimeDistributed, frames), n.GRU(3), n.Dense(2)]


@case(6, 5, loss="cross-entropy")
def grey_rows(k: ModuleType, _: KerasTensor) -> Built:
    return [k.layers.Flatten(), k.layers.Dense(8, activation="relu"), k.layers.Dense(3)]


@case(36, loss="cross-entropy")
def flat_pixels(k: ModuleType, _: KerasTensor) -> Built:
    n = k.layers
    return [n.Reshape((6, 6, 1)), n.Conv2D(3, 3), n.GlobalMaxPooling2D(), n.Dense(3)]


def application(name: str, side: int, **options: str | float) -> None:
    def build(k: ModuleType, x: KerasTensor) -> Built:
        create = getattr(k.applications, name)
        return k.layers.Dense(4)(create(weights=None, include_top=False, input_shape=x.shape[1:], **options)(x))

    CASES[f"application-{name.lower()}"] = Case(build, (side, side, 3), trains=False)


application("MobileNet", 32, alpha=0.25, pooling="avg")
application("MobileNetV2", 64, alpha=0.35)
application("MobileNetV3Small", 64, pooling="avg")
application("EfficientNetB0", 64, pooling="max")
application("ResNet50V2", 64, pooling="avg")
application("DenseNet121", 64, pooling="avg")
application("Xception", 75, pooling="avg")
application("NASNetMobile", 64, pooling="avg")
application("ConvNeXtTiny", 32, pooling="avg")
