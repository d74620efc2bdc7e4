"""Looking at a generator while it trains. Only training and validation text take part."""

import statistics
from typing import Any

from zoo.data.corpus import Corpus
from zoo.metrics.alarms import collapsed
from zoo.metrics.bleu import bleu, self_bleu
from zoo.metrics.classifier import CLASSIFIER_METRICS
from zoo.metrics.ngrams import index_ngrams, some
from zoo.metrics.text import unique_share
from zoo.metrics.trial import Reference, Trial
from zoo.models.code_scores import posterior, reconstruction
from zoo.models.generator import TextGenerator
from zoo.models.requests import request
from zoo.models.scoring import held_out_nll

MOST_SAMPLES = 1000


class Monitor:
    def __init__(self, model: TextGenerator, family: Any, corpus: Corpus) -> None:
        self.model, self.corpus, self.samples = model, corpus, min(family.settings.samples, MOST_SAMPLES)
        self.appraise, self.real = family.appraise, corpus.arrays(corpus.validation)
        self.asked, self.reference = request(model.header, Reference.of(corpus.without_test()), self.samples)

    def look(self) -> tuple[dict[str, float], list[str]]:
        """Scores and samples, from a fixed seed, at temperature 1 if the model has a likelihood."""
        likelihood = "likelihood" in self.model.header.abilities
        texts = self.asked.write(self.model, 1.0 if likelihood else self.model.header.temperature, seed=0)
        samples, validation = list(map(self.reference.tokenizer.split, texts)), self.reference.held_out
        ours, theirs = index_ngrams(samples, validation, highest=4)
        forward, backward = bleu(ours, theirs)[4], bleu(theirs, ours)[4]
        scores = {
            **({"validation_nll": held_out_nll(self.model, self.reference)} if likelihood else {}),
            "validation_bleu_4": forward,
            "harmonic_bleu_4": statistics.harmonic_mean([forward, backward]),  # quality and coverage
            "self_bleu_4": self_bleu(ours)[4],
            "unique": unique_share(samples),
            "length": statistics.fmean(map(len, samples)),
            **self.appraise(self.model.sampler, texts, self.real),
        }
        for ability, measure in {"code": reconstruction, "posterior": posterior}.items():
            if ability in self.model.header.abilities:
                scores |= measure(self.model, some(validation, MOST_SAMPLES))
        trial, labelled = (
            Trial(self.reference, texts, self.asked.labels),
            CLASSIFIER_METRICS["label_accuracy"],
        )
        if not labelled.lacks(trial, len(texts)):
            scores |= labelled.compute(trial)
        return scores | (self.corpus.judge.judge(samples) if self.corpus.judge else {}), texts

    def collapsed(self, texts: list[str]) -> bool:
        return collapsed(texts, self.corpus.train.samples)
