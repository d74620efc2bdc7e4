"""What a conditional model is asked for when it is scored: the conditions of held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.data.vocabulary import END, FREE, UNKNOWN
from zoo.errors import ZooError
from zoo.export.header import Header
from zoo.metrics.ngrams import Sentences
from zoo.metrics.trial import Reference
from zoo.models.conditions import check_sampling, encode_labels
from zoo.models.generator import TextGenerator


@dataclass(frozen=True)
class Request:
    """`count` samples. Blanks and keywords are left to the model."""

    count: int
    labels: Sequence[str] = ()
    sources: Sentences = ()

    def given(self, header: Header) -> dict[str, Any]:
        given = header.unconditioned(self.count)
        if self.labels:
            given["label"] = encode_labels(header, self.labels)
        if self.sources:
            pieces = list(map(header.tokenizer.subdivide, self.sources))
            given["source"] = header.vocabulary.encode(pieces, header.width("source"))
        return given

    def write(self, model: TextGenerator, temperature: float, seed: int) -> list[str]:
        check_sampling(seed, temperature)
        free = np.broadcast_to(np.int32(FREE), (self.count, model.header.shape.max_length))
        return list(model.write(seed, (temperature, 0, 1.0), free, **self.given(model.header)))


def _sources(header: Header, reference: Reference) -> Sentences:
    if not header.needs_source:
        return ()
    return reference.held_out if "rewrite" in header.abilities else reference.held_out_sources


def own_conditions(header: Header, reference: Reference) -> Request | None:
    """Those of each held-out row, unless the reference lacks some that the model takes."""
    labelled, sources = "label" in header.abilities, _sources(header, reference)
    if (labelled and not reference.held_out_labels) or (header.needs_source and not sources):
        return None
    return Request(len(reference.held_out), reference.held_out_labels if labelled else (), sources)


def request(header: Header, reference: Reference, count: int) -> tuple[Request, Reference]:
    """`count` rows' conditions, and what to hold the samples against.

    A model that rewrites gets half of the held-out lines, once each, and the rest are its references. One
    that transfers is asked for the label after each line's own. With no labelled rows, labels take turns.
    """
    asked = reference
    if "rewrite" in header.abilities:
        asked, reference = reference.halves()
        count = min(count, max(2, len(asked.held_out)))
    sources = _sources(header, asked)
    if header.needs_source and not sources:
        raise ZooError("This model needs sources: give a --reference with them, and any --source-column.")
    rows = np.resize(np.random.default_rng(0).permutation(max(len(asked.held_out), 1)), count).tolist()
    labels = []
    if "label" in header.abilities:
        ids = (
            encode_labels(header, asked.held_out_labels)[rows] if asked.held_out_labels else np.arange(count)
        )
        labels = [header.labels[id_] for id_ in (ids + ("transfer" in header.abilities)) % len(header.labels)]
    return Request(count, labels, [sources[row] for row in rows] if sources else ()), reference


def encode_lines(model: TextGenerator, sentences: Sentences) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ids, the tokens among them that the model could write, and all that are not padding."""
    shape = model.header.shape
    ids = model.header.vocabulary.encode(
        list(map(model.header.tokenizer.subdivide, sentences)), shape.max_length
    )
    positions = np.arange(shape.max_length)
    live = positions <= np.sum(ids != END, axis=1, keepdims=True)
    return ids, live & (ids != UNKNOWN) & ((ids != END) | (positions >= shape.min_length)), live
