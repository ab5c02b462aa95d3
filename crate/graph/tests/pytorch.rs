//! The text of a generated `nn.Module`. `npm run test:frameworks` runs many more in PyTorch.

use serde_json::{Value, json};
use weightroom_core::Result;
use weightroom_graph::pytorch;

fn module(model: Value, classes: &[&str]) -> Result<String> {
    let classes: Vec<String> = classes.iter().map(|class| class.to_string()).collect();
    pytorch::module(&serde_json::from_value(model).unwrap(), &classes)
}

#[test]
fn a_model_reads_as_a_person_would_write_it() {
    let layers = json!([
        { "type": "conv2d", "name": "stem", "filters": 4, "kernel": 3, "stride": 2, "padding": 1 },
        { "type": "conv2d", "name": "conv", "filters": 4, "kernel": 1, "bias": false },
        { "type": "relu", "name": "relu" },
        { "type": "add", "inputs": ["relu", "stem"] },
        { "type": "flatten" },
        { "type": "dense", "name": "head", "units": 2 },
    ]);
    let model = json!({ "input": [1, 6, 6], "layers": layers, "normalize": { "mean": [0.5], "std": [0.25] } });
    let expected = r#"import torch
import torch.nn.functional as F
from torch import Tensor, nn

CLASSES = [
    "cat",
    "dog",
]


class Model(nn.Module):
    """Takes [batch, 1, 6, 6]: images, channels first, with pixels divided by 255.

    Gives [batch, 2]: logits, which softmax turns into probabilities.
    """

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("input_mean", torch.tensor([0.5]).view(-1, 1, 1), persistent=False)
        self.register_buffer("input_std", torch.tensor([0.25]).view(-1, 1, 1), persistent=False)
        self.stem = nn.Conv2d(1, 4, 3, stride=2, padding=1)
        self.conv = nn.Conv2d(4, 4, 1, bias=False)
        self.head = nn.Linear(36, 2)

    def forward(self, x: Tensor) -> Tensor:
        x = (x - self.input_mean) / self.input_std
        x = stem_out = self.stem(x)
        x = self.conv(x)
        x = F.relu(x)
        x = x + stem_out
        x = x.flatten(1)
        x = self.head(x)
        return x
"#;
    assert_eq!(module(model, &["cat", "dog"]).unwrap(), expected);
}

#[test]
fn names_stay_text() {
    let layers = json!([
        { "type": "dense", "name": "a\")\nexit(", "units": 2 },
        { "type": "dense", "name": "eval", "units": 2 },
    ]);
    let source = module(json!({ "input": [2], "layers": layers }), &["\\\"\u{202e}é"]).unwrap();
    assert!(source.contains(r#"attach(self, "a\")\U0000000aexit(", nn.Linear(2, 2))"#), "{source}");
    assert!(source.contains(r#"x = find(self, "eval")(x)"#));
    assert!(source.contains(r#"    "\\\"\U0000202eé","#));
}

#[test]
fn a_layer_that_pytorch_lacks_is_named() {
    let layers = json!([{ "type": "gru", "name": "memory", "units": 2, "resetAfter": false }]);
    let error = module(json!({ "input": [3, 2], "layers": layers }), &[]).unwrap_err();
    assert_eq!(error.code, "unsupported-model");
    assert!(
        error.message.starts_with("Layer \"memory\" (gru) has an option that nn.GRU lacks (resetAfter)"),
        "{error:?}"
    );
}
