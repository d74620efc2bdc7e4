"""The oracle task of SeqGAN: a fixed LSTM writes the "real" data and scores generated data exactly.

It runs in NumPy, apart from the networks that it judges. Its tokens are "0" to "4999".
"""

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from zoo.data.download import Remote, fetch, local_copy
from zoo.errors import ZooError

LENGTH = 20
_CHUNK = 128  # rows whose logits fit in the processor's cache

PUBLISHED = Remote(
    "oracle/target_params_py3.pkl",
    "https://raw.githubusercontent.com/LantaoYu/SeqGAN/e2b52fb6309851b14765290e8a972ccac09f1bec"
    "/save/target_params_py3.pkl",
    "5ac794a695dd6e0eb2bb689f3dfda55e4e0053e8c0399e6242630a95f1e60e8a",
)
_CONVERTED = ("oracle/seqgan_oracle.npz", "67a9182fd3902fd931f82406ff2cc8d874d8ca36a9be07e62faa344cf02a01de")
_GATES = ("input_gate", "forget_gate", "output_gate", "cell")
_NAMES = [
    "embedding",
    *(f"{gate}_{part}" for gate in _GATES for part in ("kernel", "recurrent_kernel", "bias")),
    "logits_kernel",
    "logits_bias",
]


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module in ("numpy.core.multiarray", "numpy._core.multiarray") and name == "_reconstruct":
            return np.empty(0).__reduce__()[0]
        if module == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        raise ZooError(f"The oracle's file may hold only arrays, but it names {module}.{name}.")


def unpickle_arrays(path: Path) -> list[np.ndarray]:
    with path.open("rb") as file:
        return _ArraysOnly(file, encoding="latin-1").load()


class Oracle:
    """`arrays` are the 15 weights in SeqGAN's order, which `_NAMES` lists."""

    metric = "oracle_nll"

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.embedding, *gates, self.kernel, self.bias = (np.asarray(array, np.float32) for array in arrays)
        self.input_kernel, self.state_kernel, self.gate_bias = (np.hstack(gates[at::3]) for at in range(3))
        self.tokens = [str(id_) for id_ in range(len(self.embedding))]

    @classmethod
    def published(cls) -> Self:
        if converted := local_copy(*_CONVERTED):
            with np.load(converted) as arrays:
                return cls([arrays[name] for name in _NAMES])
        return cls(unpickle_arrays(fetch(PUBLISHED)))

    @classmethod
    def random(cls, seed: int, vocabulary_size: int = 5000, width: int = 32) -> Self:
        gate = [(width, width), (width, width), (width,)]
        shapes = [(vocabulary_size, width), *gate * 4, (width, vocabulary_size), (vocabulary_size,)]
        rng = np.random.RandomState(seed)
        return cls([rng.standard_normal(shape) for shape in shapes])

    def sample(self, count: int, seed: int) -> list[list[str]]:
        noise = np.random.RandomState(seed).random_sample((count, LENGTH))
        block = np.gcd(len(self.tokens), 50)

        def search(weights: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The index at which `share` of the weight is passed, and how far into it that is."""
            rows, cumulative = np.arange(len(weights)), weights.cumsum(1, dtype=np.float64)
            target = share * cumulative[:, -1]
            index = (cumulative[:, :-1] <= target[:, None]).sum(1)
            return index, 1 - (cumulative[rows, index] - target) / weights[rows, index]

        def draw(weights: np.ndarray, rows: slice, position: int) -> np.ndarray:
            blocks = weights.reshape(len(weights), -1, block)
            outer, rest = search(blocks @ np.ones(block, np.float32), noise[rows, position])
            return outer * block + search(blocks[np.arange(len(blocks)), outer], rest)[0]

        return [[self.tokens[id_] for id_ in row] for row in self._run(count, draw)[0].tolist()]

    def judge(self, samples: Sequence[Sequence[str]]) -> dict[str, float]:
        """Oracle NLL, in nats per token."""
        known = set(self.tokens)
        for number, sample in enumerate(samples, 1):
            if len(sample) != LENGTH or not known.issuperset(sample):
                raise ZooError(
                    f"The oracle scores only lines of {LENGTH} numbers below {len(known)}, "
                    f"and sample {number} is not one."
                )
        ids = np.array([list(map(int, sample)) for sample in samples])
        _, log_probs = self._run(len(ids), lambda _, rows, position: ids[rows, position])
        return {"oracle_nll": -float(log_probs.mean())}

    def _run(
        self, count: int, pick: Callable[[np.ndarray, slice, int], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ids and their log-probabilities `[count, LENGTH]`, with `pick` naming each next token."""
        ids, log_probs = np.zeros((count, LENGTH), int), np.zeros((count, LENGTH))
        for first in range(0, count, _CHUNK):
            rows = slice(first, first + _CHUNK)
            token = np.zeros(len(ids[rows]), int)  # the start token is the ordinary token 0
            hidden = memory = np.zeros_like(self.embedding[token])
            for position in range(LENGTH):
                gates = (
                    self.embedding[token] @ self.input_kernel + hidden @ self.state_kernel + self.gate_bias
                )
                *squashed, candidate = np.split(gates, 4, axis=1)
                admit, keep, show = (0.5 + 0.5 * np.tanh(0.5 * gate) for gate in squashed)
                memory = keep * memory + admit * np.tanh(candidate)
                hidden = show * np.tanh(memory)
                logits = hidden @ self.kernel
                logits += self.bias
                logits -= logits.max(1, keepdims=True)
                weights = np.exp(logits)
                ids[rows, position] = token = pick(weights, rows, position)
                log_probs[rows, position] = logits[np.arange(len(token)), token] - np.log(weights.sum(1))
        return ids, log_probs
