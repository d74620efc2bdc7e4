"""Molecules as SMILES strings: their validity, and ORGAN's three objectives. RDKit does the chemistry."""

import functools
import statistics
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from zoo.errors import ZooError


@functools.cache
def has_rdkit() -> bool:
    return find_spec("rdkit") is not None


def parse(smiles: str) -> Any:
    """RDKit's molecule, or None."""
    if not has_rdkit():
        raise ZooError(
            "Molecules need the chemistry extra: in the project's folder, run pip install '.[chemistry]'."
        )
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles) if smiles.split() == [smiles] else None  # RDKit stops at a space


def _objective(measure: Callable[[Any], float]) -> Callable[[str], float]:
    """It is held to [0, 1], and an invalid string gets 0. Rollouts repeat themselves, so it remembers."""

    @functools.lru_cache(2**17)
    def objective(smiles: str) -> float:
        molecule = parse(smiles)
        if molecule is None:
            return 0.0
        from rdkit import Chem, rdBase

        try:
            with rdBase.BlockLogs():
                return float(np.clip(measure(molecule), 0, 1))
        except Chem.MolSanitizeException:  # a few parse, and fail when their rings are worked out again
            return 0.0

    return objective


def _druglikeness(molecule: Any) -> float:
    """QED (Bickerton et al. 2012)."""
    from rdkit.Chem import QED

    return QED.qed(molecule)


def _solubility(molecule: Any) -> float:
    """ORGAN's name for log P (Wildman and Crippen 1999), from -2 to 6. More is *less* soluble in water."""
    from rdkit.Chem import rdMolDescriptors

    return (rdMolDescriptors.CalcCrippenDescriptors(molecule)[0] + 2) / 8


def _synthesizability(molecule: Any) -> float:
    """Ertl and Schuffenhauer's (2009) score, from 5 (hard) to 1.5 (easy)."""
    from rdkit.Contrib.SA_Score import sascorer

    return (5 - sascorer.calculateScore(molecule)) / 3.5


OBJECTIVES = {
    "druglikeness": _objective(_druglikeness),
    "solubility": _objective(_solubility),
    "synthesizability": _objective(_synthesizability),
}


class Chemist:
    """The judge of a corpus of molecules."""

    metric = "valid"

    def judge(self, samples: Sequence[Sequence[str]]) -> dict[str, float]:
        """Two spellings of one molecule are not distinct."""
        from rdkit import Chem

        found = [parse("".join(tokens)) for tokens in samples]
        distinct = {Chem.MolToSmiles(molecule) for molecule in found if molecule is not None}
        valid = statistics.fmean(molecule is not None for molecule in found)
        return {"valid": valid, "valid_distinct": len(distinct) / len(found)}
