"""Sentences as vectors: what a `TextGenerator` with a latent space adds."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from zoo.data.vocabulary import FREE
from zoo.errors import ZooError
from zoo.export.header import Header
from zoo.families.registry import families_in
from zoo.models.conditions import Texts, check_sampling, encode_texts, is_whole, require

_POINTS = 128  # that an interpolation decodes


class LatentSpace:
    """One text goes with one code `[width]`, and a list of texts with an array `[texts, width]`."""

    header: Header
    sampler: Any

    def write(
        self, seed: int | None, controls: tuple[float, int, float], prompt: np.ndarray, **given: np.ndarray
    ) -> Iterator[str]:
        raise NotImplementedError

    def encode(self, texts: Texts) -> np.ndarray:
        """The code of each text; for a VAE, the mean of its posterior."""
        self._require_codes()
        if isinstance(texts, str):
            return self.encode([texts])[0]
        lines = list(texts)
        for line in lines:
            require(isinstance(line, str), "Each text must be a string", f"{line!r:.40}")
        if not lines:
            return np.zeros((0, self.header.code_width), np.float32)
        return self.sampler.encode(encode_texts(self.header, "text", lines))

    def decode(self, codes: Any, *, temperature: float = 0.0, seed: int | None = None) -> Any:
        """The text of each code: by default the likeliest token at each step."""
        rows = self._checked(codes)
        if rows.ndim == 1:
            return self.decode(rows[None], temperature=temperature, seed=seed)[0]
        check_sampling(seed, temperature)
        free = np.broadcast_to(np.int32(FREE), (len(rows), self.header.shape.max_length))
        return list(self.write(seed, (temperature, 0, 1.0), free, code=rows))

    def interpolate(self, first: str, second: str, steps: int = 8) -> list[str]:
        """`steps` texts along the straight line from the code of `first` to that of `second`.

        Long stretches of the line decode alike, so the steps are spread evenly over the changes of the text.
        Where it changes less often than that, a text is repeated.
        """
        rule = f"The number of steps must be a whole number from 2 to {_POINTS}"
        require(is_whole(steps) and 2 <= steps <= _POINTS, rule, steps)
        start, end = self.encode([first, second])
        line = self.decode(np.linspace(start, end, _POINTS))
        stages = [text for text, _ in itertools.groupby(line)]
        return [stages[round(at)] for at in np.linspace(0, len(stages) - 1, steps)]

    def attribute(self, having: Texts, lacking: Texts) -> np.ndarray:
        """The mean code of texts that have some attribute, less that of texts that lack it."""
        sides = [np.atleast_2d(self.encode(texts)) for texts in (having, lacking)]
        if not all(map(len, sides)):
            raise ZooError("An attribute needs at least one text that has it, and one that lacks it.")
        return sides[0].mean(axis=0) - sides[1].mean(axis=0)

    def edit(
        self, texts: Texts, attribute: Sequence[float] | np.ndarray, strength: float = 1.0, **options: Any
    ) -> Any:
        """Each text with an `attribute` added to its code. A negative `strength` takes it away."""
        offset = self._checked(attribute)
        require(offset.ndim == 1, "An attribute must be one code", f"an array of shape {offset.shape}")
        return self.decode(self.encode(texts) + strength * offset, **options)

    def _require_codes(self) -> None:
        if "code" not in self.header.abilities:
            raise ZooError(
                f"A {self.header.family} model has no latent space. These families have one: "
                f"{families_in('latent')}."
            )

    def _checked(self, codes: Any) -> np.ndarray:
        self._require_codes()
        rule = f"A code must be {self.header.code_width} finite numbers, as encode gives them"
        try:
            rows = np.asarray(codes, np.float32)
        except (TypeError, ValueError):
            raise ZooError(f"{rule}.") from None
        fits = rows.ndim in (1, 2) and rows.shape[-1] == self.header.code_width
        require(fits, rule, f"an array of shape {rows.shape}")
        require(bool(np.isfinite(rows).all()), rule, "NaN or infinity")
        return rows
