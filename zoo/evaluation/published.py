"""Published scores that were checked, to set beside ours."""

from typing import NamedTuple


class Published(NamedTuple):
    name: str
    source: str
    scores: dict[str, float]


def _texygen(name: str, *values: float) -> Published:
    names = ("bleu_2", "bleu_3", "bleu_4", "bleu_5", "self_bleu_5")
    return Published(name, "Zhu et al. 2018", dict(zip(names, values, strict=True)))


PUBLISHED_SAMPLES = 10_000  # Self-BLEU rises with the number of samples, so other counts do not compare

# By data set. Each has both BLEU-5 and Self-BLEU-5, and so is a point of the comparison figure.
POINTS = {
    "coco": [
        _texygen("MLE", 0.731, 0.497, 0.305, 0.189, 0.408),
        _texygen("SeqGAN", 0.745, 0.498, 0.294, 0.180, 0.489),
        _texygen("MaliGAN", 0.673, 0.432, 0.257, 0.159, 0.437),
        _texygen("RankGAN", 0.743, 0.467, 0.264, 0.156, 0.618),
        _texygen("LeakGAN", 0.746, 0.528, 0.355, 0.230, 0.780),
        _texygen("TextGAN", 0.593, 0.463, 0.277, 0.207, 0.746),
    ]
}

# By recipe: what its own paper reports. No paper gives a measure of diversity beside these.
PAPERS = {
    "seqgan_oracle": [
        Published("published MLE", "Yu et al. 2017", {"oracle_nll": 9.038}),
        Published("published", "Yu et al. 2017", {"oracle_nll": 8.736}),
    ],
    "seqgan_poems": [
        Published("published MLE", "Yu et al. 2017", {"bleu_2": 0.667}),
        Published("published", "Yu et al. 2017", {"bleu_2": 0.739}),
    ],
    "seqgan_obama_small": [
        Published("published MLE, on paragraphs", "Yu et al. 2017", {"bleu_4": 0.416}),
        Published("published, on paragraphs", "Yu et al. 2017", {"bleu_4": 0.427}),
    ],
    "seqgan_nottingham": [
        Published("published MLE", "Yu et al. 2017", {"bleu_4": 0.921}),
        Published("published", "Yu et al. 2017", {"bleu_4": 0.941}),
    ],
    "leakgan_oracle": [Published("published", "Guo et al. 2018", {"oracle_nll": 7.038})],
    "relgan_oracle": [Published("published, on its own oracle", "Nie et al. 2019", {"oracle_nll": 6.680})],
    "relgan_coco": [Published("published", "de Rosa and Papa 2021", {"bleu_2": 0.849})],
    "meta_cotgan_coco": [Published("published", "de Rosa and Papa 2021", {"bleu_2": 0.858})],
    "sentigan_sst_short": [
        Published("published, by its own judge", "Wang and Wan 2018", {"sentiment_accuracy": 0.885})
    ],
    "jsdgan_coco": [Published("published, split unknown", "de Rosa and Papa 2021", {"bleu_2": 0.894})],
}
