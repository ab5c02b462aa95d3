"""Small PyTorch models that between them use what the ONNX front end follows."""

from __future__ import annotations

from collections.abc import Callable

import torch
from cases import Task
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrizations


class Net(nn.Module):
    """A module from its parts and a forward function of (parts, input). A plain tensor becomes a buffer."""

    def __init__(self, forward: Callable[[Net, Tensor], Tensor], **parts: nn.Module | Tensor) -> None:
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            if isinstance(part, nn.Module | nn.Parameter):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self, x)


def parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.5 * torch.randn(shape))


def chain() -> nn.Module:
    features = [nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    return nn.Sequential(*features, nn.Linear(36, 8), nn.GELU(), nn.Linear(8, 3))


def activations() -> nn.Module:
    functions = [nn.Mish(), nn.Hardswish(), nn.SELU(), nn.CELU(0.7), nn.Softplus(), nn.Softsign(), nn.Hardtanh()]
    functions += [nn.GELU("tanh"), nn.LogSigmoid(), nn.Tanhshrink(), nn.Hardsigmoid(), nn.PReLU(), nn.ReLU6()]

    def forward(m: Net, x: Tensor) -> Tensor:
        x = 3 * m.first(x)
        return m.last(torch.stack([function(x) for function in m.functions], 1).flatten(1))

    return Net(forward, first=nn.Linear(5, 4), functions=nn.ModuleList(functions), last=nn.Linear(4 * 13, 1))


def batch_norms() -> nn.Module:
    image = [nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4, momentum=0.3), nn.ReLU(), nn.AdaptiveAvgPool2d(2)]
    return nn.Sequential(*image, nn.Flatten(), nn.Linear(16, 6), nn.Tanh(), nn.BatchNorm1d(6, 1e-3), nn.Linear(6, 3))


def norms() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        x = m.plain(m.instance(m.group(m.conv(x)).tanh()).tanh())
        x = m.rms(m.bare(m.layer(x).tanh()).flatten(2))
        return m.fc(functional.normalize(x.flatten(1)))

    return Net(
        forward,
        conv=nn.Conv2d(2, 6, 3),
        group=nn.GroupNorm(3, 6),
        instance=nn.InstanceNorm2d(6, affine=True),
        plain=nn.InstanceNorm2d(6),
        layer=nn.LayerNorm((4, 5)),
        bare=nn.LayerNorm(5, elementwise_affine=False),
        rms=Net(lambda m, x: m.weight * (x * torch.rsqrt(x.pow(2).mean(-1, True) + 1e-6)), weight=parameter(20)),
        fc=nn.Linear(120, 3),
    )


def resampling() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        x = m.first(functional.pad(x, (1, 2, 0, 1), "reflect"))
        x = functional.interpolate(functional.pixel_shuffle(x, 2), (7, 9), mode="bilinear")
        x = m.up(functional.pad(x, (1, 0, 1, 0), value=0.5))
        x = functional.avg_pool2d(functional.pad(x, (1, 1, 1, 1), "replicate"), 3, 2, 1, count_include_pad=False)
        return functional.interpolate(x, (4, 5), mode="bilinear", align_corners=True)

    return Net(forward, first=nn.Conv2d(1, 8, 3), up=nn.ConvTranspose2d(2, 2, 3, 2, 1, 1, groups=2))


def shuffle_block() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        kept, changed = m.stem((x - m.mean) / m.std).chunk(2, 1)
        x = torch.cat([kept, m.branch(changed).relu()], 1)
        x = x.view(x.size(0), 2, 3, 6, 6).transpose(1, 2).reshape(x.size(0), -1, 6, 6)
        x = x + m.gamma[:, None, None] * m.mix(m.norm(x.permute(0, 2, 3, 1))).permute(0, 3, 1, 2)
        return m.fc(x[:, :, ::2, 1:].flip(3).amax((2, 3)))

    scaling = {"mean": torch.rand(1, 3, 1, 1), "std": 1 + torch.rand(1, 3, 1, 1)}
    convs = {"stem": nn.Conv2d(3, 6, 3, padding="same"), "branch": nn.Conv2d(3, 3, 1)}
    return Net(
        forward, **scaling, **convs, norm=nn.LayerNorm(6), mix=nn.Linear(6, 6), gamma=parameter(6), fc=nn.Linear(6, 3)
    )


def stacked_lstm() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        _, (hidden, cell) = m.lstm(x)
        return m.fc(torch.cat([hidden[-2], hidden[-1], cell[-1]], 1))

    return Net(forward, lstm=nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True), fc=nn.Linear(12, 2))


def wide_lstm() -> nn.Module:
    """Too large for the newer exporter to reorder its gates ahead of time."""
    lstm = nn.LSTM(3, 48, batch_first=True, bidirectional=True)
    return Net(lambda m, x: m.fc(m.lstm(x)[0][:, -1]), lstm=lstm, fc=nn.Linear(96, 2))


def encoder_decoder() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        steps = x.transpose(0, 1)
        _, state = m.encoder(steps, m.start.repeat(1, x.size(0), 1))
        return m.fc(m.decoder(steps, state)[0]).transpose(0, 1)

    decoder = nn.RNN(3, 4, nonlinearity="relu", bias=False)
    return Net(forward, start=parameter(1, 1, 4), encoder=nn.GRU(3, 4), decoder=decoder, fc=nn.Linear(4, 2))


def text_convolution() -> nn.Module:
    def forward(m: Net, tokens: Tensor) -> Tensor:
        x = m.embedding(tokens)
        is_word = (tokens != 0).unsqueeze(-1).float()
        mean = (x * is_word).sum(1) / is_word.sum(1).clamp(min=1)
        wide = m.wide(x.unsqueeze(1)).squeeze(3).amax(2)
        return m.fc(torch.cat([mean, wide, m.narrow(x.transpose(1, 2)).relu().mean(2)], 1))

    convs = {"wide": nn.Conv2d(1, 3, (3, 5)), "narrow": nn.Conv1d(5, 4, 2, dilation=2)}
    return Net(forward, embedding=nn.Embedding(7, 5), **convs, fc=nn.Linear(12, 3))


def tied_language_model() -> nn.Module:
    def forward(m: Net, tokens: Tensor) -> Tensor:
        steps = tokens.size(1)
        x = m.embedding(tokens) + m.positions(torch.arange(steps).expand_as(tokens))
        q, k, v = m.qkv(m.norm(x)).view(-1, steps, 3, 2, 4).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return functional.linear(x + mixed.transpose(1, 2).flatten(2), m.embedding.weight)

    tables = {"embedding": nn.Embedding(11, 8), "positions": nn.Embedding(9, 8)}
    return Net(forward, **tables, norm=nn.LayerNorm(8), qkv=nn.Linear(8, 24))


def transformer_decoder() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        memory = m.encoder(x + m.pe[:5], src_key_padding_mask=(x[..., 0] > 1) & (torch.arange(5) > 0))
        queries = m.queries.expand(x.size(0), -1, -1)
        mask = torch.full((3, 3), float("-inf")).triu(1)
        return m.fc(m.decoder(queries, memory, tgt_mask=mask, tgt_is_causal=False))

    angles = torch.arange(9.0)[:, None] * torch.tensor([1, 0.1, 0.01, 0.001])
    return Net(
        forward,
        pe=torch.stack([angles.sin(), angles.cos()], 2).flatten(1),
        queries=parameter(1, 3, 8),
        encoder=nn.TransformerEncoderLayer(8, 2, 12, 0, batch_first=True, norm_first=True),
        decoder=nn.TransformerDecoderLayer(8, 2, 12, 0, batch_first=True),
        fc=nn.Linear(8, 2),
    )


def class_token() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        x = m.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat([m.token.expand(x.size(0), -1, -1), x], 1) + m.positions
        x = x + m.attention(x, x, x)[0]
        scores = torch.einsum("btd,hd->bht", x, m.probes).softmax(-1)
        return m.fc(torch.einsum("bht,btd->bhd", scores, x).flatten(1)) * m.temperature + x[:, 0, :3]

    return Net(
        forward,
        patches=nn.Conv2d(1, 6, 3, 3),
        token=parameter(1, 1, 6),
        positions=parameter(1, 5, 6),
        attention=nn.MultiheadAttention(6, 2, batch_first=True),
        probes=parameter(2, 6),
        fc=nn.Linear(12, 3),
        temperature=nn.Parameter(torch.tensor(0.8)),
    )


def shared_weights() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        code = m.twice(m.twice(m.encoder(x).tanh()).tanh())
        return m.normed(code.tanh() @ m.encoder.weight)

    normed = parametrizations.weight_norm(nn.Linear(6, 6))
    return Net(forward, encoder=nn.Linear(6, 4), twice=nn.Linear(4, 4), normed=normed)


def video() -> nn.Module:
    def forward(m: Net, x: Tensor) -> Tensor:
        frames = functional.max_pool2d(m.conv(x.flatten(0, 1)), 2).view(x.size(0), 3, -1)
        return m.fc(m.gru(frames)[1][0])

    return Net(forward, conv=nn.Conv2d(1, 2, 3), gru=nn.GRU(8, 4, batch_first=True), fc=nn.Linear(4, 2))


ARCHITECTURES: dict[str, tuple[Task, Callable[[], nn.Module]]] = {
    "chain": (Task((1, 8, 8), classes=3), chain),
    "activations": (Task((5,), (1,), learning_rate=0.005), activations),
    "batch-norms": (Task((2, 6, 6), classes=3), batch_norms),
    "norms": (Task((2, 6, 7), classes=3), norms),
    "resampling": (Task((1, 5, 5), (2, 4, 5)), resampling),
    "shuffle-block": (Task((3, 6, 6), classes=3), shuffle_block),
    "stacked-lstm": (Task((6, 3), (2,), learning_rate=0.2), stacked_lstm),
    "wide-lstm": (Task((6, 3), (2,), learning_rate=0.2), wide_lstm),
    "encoder-decoder": (Task((6, 3), (6, 2), learning_rate=0.2), encoder_decoder),
    "text-convolution": (Task((6,), classes=3, vocabulary=7), text_convolution),
    "tied-language-model": (Task((6,), (6,), classes=11, vocabulary=11), tied_language_model),
    "transformer-decoder": (Task((5, 8), (3, 2)), transformer_decoder),
    "class-token": (Task((1, 6, 6), classes=3), class_token),
    "shared-weights": (Task((6,), (6,)), shared_weights),
    "video": (Task((3, 1, 6, 6), (2,)), video),
}
