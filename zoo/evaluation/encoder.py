"""Metrics on the vectors of a pretrained text encoder. It runs as ONNX, so none of its code is run."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from zoo.data.hub import EXTRA, has_extra, hub_file
from zoo.errors import ZooError, first_line
from zoo.metrics.ngrams import some
from zoo.metrics.text import SOURCES
from zoo.metrics.trial import REFERENCES, Metric, Need, Trial
from zoo.metrics.vectors import bert_score, frechet_distance, kernel_density_nll, unit

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers' model of that name, as ONNX
TEXTS = 2000  # of each set
LEAST = 500  # a covariance of 384 dimensions needs more rows than that
_MATCHED = 500  # samples that BERTScore holds against every encoded reference
_PIECES = 128
_BATCH = 64


class Encoder:
    """`name` is a repository on Hugging Face, or a folder, with `tokenizer.json` and `onnx/model.onnx`."""

    def __init__(self, name: str) -> None:
        import tokenizers

        from zoo.export.onnx_session import open_session

        try:
            graph = hub_file(name, "onnx/model.onnx").read_bytes()
            self.tokenizer = tokenizers.Tokenizer.from_file(str(hub_file(name, "tokenizer.json")))
            self.session = open_session(graph)
        except Exception as error:  # the hub, the tokenizer and ONNX Runtime each have errors of their own
            raise ZooError(
                f"Cannot load the encoder {name} ({first_line(error)}).\n"
                "With no network, give --encoder a folder that holds tokenizer.json and onnx/model.onnx."
            ) from error
        self.checksum = hashlib.sha256(graph).hexdigest()
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_PIECES)

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, list[np.ndarray]]:
        """A unit vector for each text, the mean of its last layer; and the vectors of its own tokens."""
        pieces = self.tokenizer.encode_batch(list(texts))
        states: dict[int, np.ndarray] = {}
        for rows, ids in equal_lengths(pieces):
            given = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            feed = {entry.name: given[entry.name] for entry in self.session.get_inputs()}
            states |= dict(zip(rows, self.session.run(None, feed)[0], strict=True))
        own = [states[row][np.equal(each.special_tokens_mask, 0)] for row, each in enumerate(pieces)]
        return unit(np.stack([states[row].mean(axis=0) for row in range(len(pieces))])), own


def equal_lengths(pieces: Sequence[Any]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of rows that need no padding, with their ids."""
    lengths = np.array([len(each.ids) for each in pieces])
    for rows in (np.flatnonzero(lengths == length) for length in np.unique(lengths)):
        for batch in np.split(rows, range(_BATCH, len(rows), _BATCH)):
            yield batch, np.array([pieces[row].ids for row in batch], np.int64)


def _encoded(trial: Trial) -> list[tuple[np.ndarray, list[np.ndarray]]]:
    """Of the samples and the references, both spelt as the tokenizer joins them."""
    name, reference = trial.encoder or DEFAULT_ENCODER, trial.reference
    encoder = Encoder(name)
    sets = [some(lines, TEXTS) for lines in (trial.samples, reference.folded_held_out)]
    trial.protocol["encoder"] = {
        "name": name,
        "sha256": encoder.checksum,
        "samples": len(sets[0]),
        "references": len(sets[1]),
        "cut_to_pieces": _PIECES,
    }
    return [encoder.encode(list(map(reference.tokenizer.join, lines))) for lines in sets]


def _sentences(trial: Trial) -> list[np.ndarray]:
    return [sentences for sentences, _ in trial.once(_encoded)]


def _bert_score(trial: Trial) -> dict[str, float]:
    (_, ours), (_, theirs) = trial.once(_encoded)
    return {"bert_score": bert_score(some(ours, _MATCHED), theirs)}


def _relevance(trial: Trial) -> dict[str, float]:
    name, reference = trial.encoder or DEFAULT_ENCODER, trial.reference
    encoder = Encoder(name)
    trial.protocol["relevance_encoder"] = {"name": name, "sha256": encoder.checksum}

    def lead(*sides: Sequence[str]) -> float:
        replies, sources = (encoder.encode(some(texts, TEXTS))[0] for texts in sides)
        return float(np.sum(replies * sources, axis=1).mean() - replies.mean(axis=0) @ sources.mean(axis=0))

    scores = {"relevance": lead(trial.texts, trial.sources)}
    if reference.held_out_sources:
        real = (
            list(map(reference.tokenizer.join, side))
            for side in (reference.held_out, reference.held_out_sources)
        )
        scores["relevance_of_real"] = lead(*real)
    return scores


PRETRAINED = Need(lambda _: has_extra(), EXTRA)
_NEEDS = [REFERENCES, PRETRAINED]
ENCODER_METRICS = {
    "frechet": Metric(
        lambda trial: {"frechet": frechet_distance(*_sentences(trial))},
        "Fréchet distance between Gaussians on the encoder's unit sentence vectors",
        [*_NEEDS, Need(lambda trial: len(trial.reference.held_out) >= LEAST, f"at least {LEAST} references")],
        "embedding",
        least=LEAST,
    ),
    "bert_score": Metric(
        _bert_score,
        f"best BERTScore F1 with a reference, for {_MATCHED} samples; last layer, no IDF, not rescaled",
        _NEEDS,
        "embedding",
    ),
    "relevance": Metric(
        _relevance,
        f"mean cosine of a reply with its own source, less that with any source; at most {TEXTS:,} pairs",
        [SOURCES, PRETRAINED],
        "embedding",
    ),
    "kde": Metric(
        lambda trial: {"kde": kernel_density_nll(*_sentences(trial))},
        "nats per sample under Gaussian kernels on the references' sentence vectors",
        [*_NEEDS, Need(lambda trial: len(trial.reference.held_out) >= 20, "at least 20 references")],
        "embedding",
    ),
}
