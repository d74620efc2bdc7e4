"""The named data sets and their terms. A static table, so that listing them loads nothing."""

DATASETS = {
    "scenes": "Built in. Caption-like sentences from a grammar, with labels and sources. MIT.",
    "arithmetic": "Built in. Expressions such as x+x*x, from the grammar of GSGAN. MIT.",
    "random-oracle": "Built in. Sequences of 20 tokens from a seeded random LSTM. MIT.",
    "coco": "COCO image captions (Lin et al. 2014, Chen et al. 2015; CC BY 4.0), in the subset of "
    "Texygen (Zhu et al. 2018; MIT).",
    "oracle": "Sequences of 20 tokens from the target LSTM of SeqGAN (Yu et al. 2017), whose release "
    "states no terms.",
    "poems": "Classical Chinese quatrains (public domain), in the file of Texygen (Zhu et al. 2018; MIT).",
}
