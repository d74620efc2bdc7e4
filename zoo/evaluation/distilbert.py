"""DistilBERT (Sanh et al. 2019), run in NumPy, so that it needs no other framework."""

import hashlib
from pathlib import Path

import numpy as np

from zoo.data.hub import Checkpoint

_LAYERS, _HEADS, PIECES = 6, 12, 512


def gelu(values: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return values * ndtr(values)


class DistilBERT:
    def __init__(self, name: str) -> None:
        self.stored = Checkpoint(name)
        import tokenizers

        self.tokenizer = self.stored.read(
            "vocab.txt", lambda path: tokenizers.BertWordPieceTokenizer(path, lowercase=True)
        )
        self.tokenizer.enable_truncation(PIECES)

    @property
    def checksum(self) -> str:
        return self.stored.read(
            "model.safetensors", lambda path: hashlib.sha256(Path(path).read_bytes()).hexdigest()
        )

    def dense(self, name: str, values: np.ndarray) -> np.ndarray:
        return np.tensordot(values, self.stored.array(f"{name}.weight").T, 1) + self.stored.array(
            f"{name}.bias"
        )

    def norm(self, name: str, values: np.ndarray) -> np.ndarray:
        standard = (values - values.mean(-1, keepdims=True)) / np.sqrt(values.var(-1, keepdims=True) + 1e-12)
        return standard * self.stored.array(f"{name}.weight") + self.stored.array(f"{name}.bias")

    def states(self, ids: np.ndarray) -> np.ndarray:
        """The last layer's, `[batch, time, width]`, for rows with no padding."""
        from scipy.special import softmax

        places = self.stored.array("position_embeddings.weight")[: ids.shape[1]]
        states = self.norm("distilbert.embeddings.LayerNorm", self.stored.embedding[ids] + places)
        for layer in (f"distilbert.transformer.layer.{number}" for number in range(_LAYERS)):
            query, key, value = (
                self.dense(f"{layer}.attention.{part}_lin", states)
                .reshape(*ids.shape, _HEADS, -1)
                .swapaxes(1, 2)
                for part in "qkv"
            )
            attended = softmax(query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5, axis=-1) @ value
            attended = self.dense(f"{layer}.attention.out_lin", attended.swapaxes(1, 2).reshape(states.shape))
            states = self.norm(f"{layer}.sa_layer_norm", states + attended)
            wide = gelu(self.dense(f"{layer}.ffn.lin1", states))
            states = self.norm(f"{layer}.output_layer_norm", states + self.dense(f"{layer}.ffn.lin2", wide))
        return states
