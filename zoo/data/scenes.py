"""`scenes`: a grammar of caption-like sentences, such as

    two cheerful sailors with a lantern are rowing near the harbor while they sing.

Four choices made at the subject bind later words: its number (verb and pronoun), its kind (what it
does and carries), the setting (activity and place) and the mood, which is the sentence's label.
A sentence's source is a question about its subject.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator

from zoo.data.corpus import Split
from zoo.data.grammar import Grammar

LABELS = ("negative", "positive")

_NOUNS = {
    ("person", "town"): "baker teacher student painter doctor driver waiter tourist dancer neighbor",
    ("person", "farm"): "farmer gardener shepherd rider beekeeper worker villager rancher",
    ("person", "shore"): "sailor swimmer surfer diver captain lifeguard traveler pirate",
    ("animal", "town"): "dog cat pigeon squirrel sparrow kitten terrier crow",
    ("animal", "farm"): "horse cow goat pig lamb donkey rabbit chicken",
    ("animal", "shore"): "seal gull crab turtle pelican penguin heron dolphin",
}
_ACTIVITIES = {
    ("person", "town"): "shopping reading cycling waiting chatting sketching jogging dining",
    ("person", "farm"): "digging planting harvesting weeding sweeping ploughing mowing raking",
    ("person", "shore"): "rowing fishing sailing paddling sunbathing snorkeling rafting camping",
    ("animal", "town"): "sniffing napping hiding begging prowling darting",
    ("animal", "farm"): "grazing feeding trotting chewing drinking roaming",
    ("animal", "shore"): "diving floating splashing basking drifting hunting",
}
_PLACES = {
    "town": "station market library bakery museum fountain bridge theater school cafe tower square",
    "farm": "barn field orchard meadow stable fence pond windmill vineyard tractor haystack gate",
    "shore": "beach harbor pier lighthouse reef cliff lagoon dune island bay wreck dock",
}
_BELONGINGS = {
    "person": "basket hat backpack camera lantern scarf coat ladder bucket map blanket notebook",
    "animal": "collar tag spot stripe ribbon tail",
}
_ADJECTIVES = {
    "positive": "happy cheerful friendly playful calm proud gentle lively brave curious",
    "negative": "sad tired grumpy lonely nervous gloomy hungry weary sulky frightened",
}
_WEATHER = {
    "positive": "sunny warm bright clear mild golden",
    "negative": "cold rainy dark foggy bleak stormy",
}
_VERBS = {
    ("person", "positive"): "smile sing whistle joke cheer",
    ("person", "negative"): "frown complain shiver grumble mutter",
    ("animal", "positive"): "play leap rest frolic",
    ("animal", "negative"): "tremble cower limp whimper",
}


def _any(words: str, suffix: str = "") -> str:
    return " | ".join(word + suffix for word in words.split())


def _rules() -> dict[str, str]:
    rules = {
        "S": " | ".join(label.upper() for label in LABELS),
        "ONE": "a | a | the",
        "MANY": _any("two three four some several the"),
        "COLOR": "| | " + _any("red blue green yellow black white brown gray"),
        "WHERE": "near | beside | behind | by | close to | in front of",
        "SIZE": "| | | " + _any("old small big quiet distant"),
        "TIME": _any("morning afternoon evening day night"),
    }
    rules |= {f"PLACE-{setting}": _any(words) for setting, words in _PLACES.items()}
    for kind, words in _BELONGINGS.items():
        rules |= {f"THING-{kind}": _any(words), f"WITH-{kind}": f"| with a COLOR THING-{kind}"}
    for mood in LABELS:
        rules |= {f"ADJECTIVE-{mood}": _any(_ADJECTIVES[mood]), f"WEATHER-{mood}": _any(_WEATHER[mood])}
        sentences = []
        for (kind, setting), number in itertools.product(_NOUNS, ("ONE", "MANY")):
            one = number == "ONE"
            noun, doing = f"NOUN-{kind}-{setting}-{number}", f"DOING-{kind}-{setting}"
            verb, ending = f"VERB-{kind}-{mood}-{number}", f"ENDING-{kind}-{mood}-{number}"
            pronouns = {"person": ["he", "she"], "animal": ["it"]}[kind] if one else ["they"]
            clauses = [f"while {pronoun} {verb}" for pronoun in pronouns]
            rules[noun] = _any(_NOUNS[kind, setting], "" if one else "s")
            rules[doing] = _any(_ACTIVITIES[kind, setting])
            rules[verb] = _any(_VERBS[kind, mood], "s" if one else "")
            rules[ending] = " | ".join(["", f"on a WEATHER-{mood} TIME", *clauses])
            subject = f"{number} ADJECTIVE-{mood} {noun} WITH-{kind}"
            place = f"WHERE the SIZE PLACE-{setting}"
            sentences.append(f"{subject} {'is' if one else 'are'} {doing} {place} {ending} .")
        rules[mood.upper()] = " | ".join(sentences)
    return rules


SCENES = Grammar(_rules())


def draw_scenes(count: int, seed: int) -> Split:
    rng = random.Random(seed)
    labels = [LABELS[rng.random() < 0.5] for _ in range(count)]
    samples = [SCENES.sample(rng, label.upper()) for label in labels]
    questions = [["where", "is" if "is" in tokens else "are", "the", tokens[2], "?"] for tokens in samples]
    # A story is the scenes of one mood and one subject.
    stories: dict[tuple[str, str], Iterator[int]] = defaultdict(
        lambda: itertools.count(len(stories) * (count + 1))
    )
    places = [next(stories[label, tokens[2]]) for label, tokens in zip(labels, samples, strict=True)]
    return Split(samples, labels, questions, places=places)
