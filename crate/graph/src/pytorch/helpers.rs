//! Python that goes before the model's class, where a layer needs it.

/// For layers whose names are not plain attributes.
pub const PATHS: &str = r#"def attach(root: nn.Module, name: str, module: nn.Module) -> None:
    """Adds a module so that the names of its variables start with `name`, whatever that holds."""
    *parents, last = name.split(".")
    for parent in parents:
        root = root._modules.setdefault(parent, nn.Module())
    if last in root._modules:
        module._modules.update(root._modules[last]._modules)
    root._modules[last] = module


def find(root: nn.Module, name: str) -> nn.Module:
    for part in name.split("."):
        root = root._modules[part]
    return root
"#;

pub const SEPARABLE: &str = r#"class Separable(nn.Module):
    def __init__(self, depthwise: nn.Module, pointwise: nn.Module) -> None:
        super().__init__()
        self.depthwise = depthwise
        self.pointwise = pointwise

    def forward(self, x: Tensor) -> Tensor:
        return self.pointwise(self.depthwise(x))
"#;

pub const TABLE: &str = r#"class Table(nn.Module):
    """Values that are the same for every example."""

    def __init__(self, shape: tuple[int, ...], fixed: bool = False) -> None:
        super().__init__()
        self.fixed = fixed
        if fixed:
            self.register_buffer("values", torch.zeros(shape))
        else:
            self.weight = nn.Parameter(0.02 * torch.randn(shape))

    def forward(self, examples: int) -> Tensor:
        table = self.values if self.fixed else self.weight
        return table.expand(examples, *table.shape)
"#;

pub const ATTENTION: &str = r#"class Attention(nn.Module):
    """`features` are those of the queries, the values and the keys. Zeros in `mask` hide a key."""

    def __init__(
        self,
        features: tuple[int, int, int],
        heads: int,
        key_width: int,
        value_width: int,
        units: int,
        bias: bool = True,
        causal: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.causal = causal
        self.dropout = dropout
        self.query = nn.Linear(features[0], heads * key_width, bias)
        self.key = nn.Linear(features[2], heads * key_width, bias)
        self.value = nn.Linear(features[1], heads * value_width, bias)
        self.output = nn.Linear(heads * value_width, units, bias)

    def by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def forward(self, queries: Tensor, values: Tensor, keys: Tensor, mask: Tensor | None = None) -> Tensor:
        queries = self.by_head(self.query(queries))
        keys = self.by_head(self.key(keys))
        scores = queries @ keys.mT / queries.shape[-1] ** 0.5
        if self.causal:
            scores = scores + torch.full_like(scores, -1e9).triu(1)
        if mask is not None:
            scores = scores.masked_fill(mask == 0, -1e9)
        weights = F.dropout(scores.softmax(-1), self.dropout, self.training)
        mixed = weights @ self.by_head(self.value(values))
        return self.output(mixed.transpose(1, 2).flatten(2))
"#;
