"""The tables of families and of stored generator kinds. Reading them imports nothing heavy."""

import pkgutil
from typing import Any, NamedTuple

from zoo.errors import unknown


class Entry(NamedTuple):
    group: str
    path: str  # module:class
    summary: str


FAMILIES = {
    "mle": Entry("baseline", "zoo.families.mle:MLE", "LSTM language model, trained by maximum likelihood"),
    "seqgan": Entry(
        "policy",
        "zoo.families.policy.seqgan:SeqGAN",
        "Monte Carlo rollouts value each token (Yu et al. 2017)",
    ),
    "leakgan": Entry(
        "policy",
        "zoo.families.policy.leakgan:LeakGAN",
        "A Manager and a Worker read the discriminator's features (Guo et al. 2018)",
    ),
}

# Stored models name their generator by these keys, so a key never changes.
GENERATORS = {
    "lstm": "zoo.networks.lstm:LSTMGenerator",
    "leakgan": "zoo.families.policy.leakgan:LeakGenerator",
}


def family_entry(name: str) -> Entry:
    if name not in FAMILIES:
        raise unknown("family", name, FAMILIES)
    return FAMILIES[name]


def get_family(name: str) -> Any:
    return pkgutil.resolve_name(family_entry(name).path)


def get_generator(kind: str) -> Any:
    if kind not in GENERATORS:
        raise unknown("kind of generator", kind, GENERATORS)
    return pkgutil.resolve_name(GENERATORS[kind])
