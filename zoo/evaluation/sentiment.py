"""Sentiment by a pretrained classifier that shares nothing with the zoo: DistilBERT, tuned on SST-2.

It is read from safetensors and run in NumPy, so none of its code is run and it needs no other framework.
"""

import hashlib
import statistics
from collections.abc import Sequence

import numpy as np

from zoo.errors import ZooError
from zoo.evaluation.encoder import EXTRA, TEXTS, equal_lengths, hub_file
from zoo.metrics.ngrams import some
from zoo.metrics.trial import Metric, Need, Trial

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"  # Sanh et al. 2019; Apache-2.0
SENTIMENTS = ("negative", "positive")
_LAYERS, _HEADS, _PIECES = 6, 12, 512


class Sentiment:
    def __init__(self) -> None:
        import safetensors.numpy
        import tokenizers

        try:
            stored, pieces = (hub_file(CLASSIFIER, name) for name in ("model.safetensors", "vocab.txt"))
        except Exception as error:  # the hub's client has errors of its own
            raise ZooError(
                f"Cannot download {CLASSIFIER} ({str(error).strip().splitlines()[0][:150]})."
            ) from error
        self.checksum = hashlib.sha256(stored.read_bytes()).hexdigest()
        self.weights = safetensors.numpy.load_file(stored)
        self.tokenizer = tokenizers.BertWordPieceTokenizer(str(pieces), lowercase=True)
        self.tokenizer.enable_truncation(_PIECES)

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        found = np.zeros((len(texts), len(SENTIMENTS)), np.float32)
        for rows, ids in equal_lengths(self.tokenizer.encode_batch(list(texts))):
            found[rows] = self._logits(ids)
        return found

    def _logits(self, ids: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr, softmax

        def dense(name: str, values: np.ndarray) -> np.ndarray:
            return np.tensordot(values, self.weights[f"{name}.weight"].T, 1) + self.weights[f"{name}.bias"]

        def norm(name: str, values: np.ndarray) -> np.ndarray:
            standard = (values - values.mean(-1, keepdims=True)) / np.sqrt(
                values.var(-1, keepdims=True) + 1e-12
            )
            return standard * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

        words, places = (
            self.weights[f"distilbert.embeddings.{kind}_embeddings.weight"] for kind in ("word", "position")
        )
        states = norm("distilbert.embeddings.LayerNorm", words[ids] + places[: ids.shape[1]])
        for layer in (f"distilbert.transformer.layer.{number}" for number in range(_LAYERS)):
            query, key, value = (
                dense(f"{layer}.attention.{part}_lin", states).reshape(*ids.shape, _HEADS, -1).swapaxes(1, 2)
                for part in "qkv"
            )
            attended = softmax(query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5, axis=-1) @ value
            attended = dense(f"{layer}.attention.out_lin", attended.swapaxes(1, 2).reshape(states.shape))
            states = norm(f"{layer}.sa_layer_norm", states + attended)
            wide = dense(f"{layer}.ffn.lin1", states)
            states = norm(
                f"{layer}.output_layer_norm", states + dense(f"{layer}.ffn.lin2", wide * ndtr(wide))
            )
        return dense("classifier", np.maximum(dense("pre_classifier", states[:, 0]), 0))


def _accuracy(trial: Trial) -> dict[str, float]:
    judge, (texts, labels) = Sentiment(), (some(values, TEXTS) for values in (trial.texts, trial.labels))
    trial.protocol["sentiment"] = {"name": CLASSIFIER, "sha256": judge.checksum, "samples": len(texts)}
    verdicts = zip(texts, judge.logits(texts).argmax(axis=1), labels, strict=True)
    right = (bool(text.strip()) and SENTIMENTS[found] == meant.casefold() for text, found, meant in verdicts)
    return {"sentiment_accuracy": statistics.fmean(right)}


_POLAR = Need(
    lambda trial: trial.labels and {*map(str.casefold, trial.labels)} <= {*SENTIMENTS},
    "samples that were each meant to be negative or positive: give --labels FILE, or a model of those labels",
)
SENTIMENT_METRICS = {
    "sentiment_accuracy": Metric(
        _accuracy,
        f"share of at most {TEXTS:,} samples given their label by {CLASSIFIER}",
        [_POLAR, EXTRA],
        "embedding",
    )
}
