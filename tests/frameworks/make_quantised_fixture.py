"""Writes tests/fixtures/checkpoints/gguf-every-quantisation: random blocks, and what `gguf` decodes them to."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import gguf
import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "checkpoints" / "gguf-every-quantisation"
TYPES = (
    "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS IQ3_S IQ4_NL IQ4_XS "
    "TQ1_0 TQ2_0 MXFP4 NVFP4"
)


def finite_blocks(kind: gguf.GGMLQuantizationType, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two rows of 256 values, as bytes and as numbers."""
    while True:
        blocks = rng.integers(256, size=gguf.quants.quant_shape_to_byte_shape((2, 256), kind), dtype=np.uint8)
        with np.errstate(all="ignore"):
            values = gguf.quants.dequantize(blocks, kind)
        if np.isfinite(values).all():
            return blocks, values


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    writer, rng, variables = gguf.GGUFWriter(FOLDER / "blocks.gguf", "llama"), np.random.default_rng(0), []
    for name in TYPES.lower().split():
        kind = gguf.GGMLQuantizationType[name.upper()]
        blocks, values = finite_blocks(kind, rng)
        writer.add_tensor(name, blocks, raw_dtype=kind)
        hashes = {"sha256": blocks, "dequantized_sha256": values.astype("<f4")}
        variables.append(
            {"name": name, "dtype": name, "shape": values.shape, "nan": 0, "inf": 0}
            | {field: hashlib.sha256(array.tobytes()).hexdigest() for field, array in hashes.items()}
            | {figure: getattr(values.astype(np.float64), figure)() for figure in ("min", "max", "mean", "std")}
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    expected = {"format": "gguf", "writer": f"gguf {version('gguf')}", "files": ["blocks.gguf"], "variables": variables}
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
