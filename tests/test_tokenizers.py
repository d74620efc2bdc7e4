import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.tokenizers import CHAR, SMILES, WORD
from zoo.data.wordpiece import learn_wordpiece
from zoo.export.saved_model import split_in_graph

NATURAL = [
    (WORD, "A man's dog, wet (and cold), doesn't bark.", "A|man|'s|dog|,|wet|(|and|cold|)|,|does|n't|bark|."),
    (WORD, 'she said "close-up at 11:44" for $1,000!', 'she|said|"|close-up|at|11:44|"|for|$|1,000|!'),
    (WORD, "秦川雄帝宅，函谷壮皇居。", "秦|川|雄|帝|宅|，|函|谷|壮|皇|居|。"),
    (WORD, "l'été naïve مرحبا، नमस्ते", "l'été|naïve|مرحبا|،|नमस्ते"),
    (WORD, "ok 👩‍👩‍👧 👍🏽 🇫🇷 <unk> </s>", "ok|👩‍👩‍👧|👍🏽|🇫🇷|<unk>|</s>"),
    (CHAR, "aB 9!`", "a|B| |9|!|`"),
    (SMILES, "Clc1cc[nH]c1Br%10", "Cl|c|1|c|c|[nH]|c|1|Br|%10"),
]


@pytest.mark.parametrize(("tokenizer", "text", "tokens"), NATURAL)
def test_natural_text_round_trips(tokenizer, text, tokens):
    assert tokenizer.split(text) == tokens.split("|")
    assert tokenizer.join(tokenizer.split(text)) == text


@pytest.mark.parametrize(("tokenizer", "text", "tokens"), NATURAL)
def test_the_graph_splits_as_python_does(tokenizer, text, tokens):
    first, empty = split_in_graph(tokenizer, [text, ""]).to_list()
    assert [token.decode() for token in first] == tokens.split("|")
    assert empty == []


def test_text_that_is_already_tokenized_gives_the_same_tokens():
    assert WORD.split("a dog 's bone , is n't it ?") == WORD.split("a dog's bone, isn't it?")
    assert WORD.split("I don 't , CAN 'T") == ["I", "do", "n't", ",", "CA", "N'T"]


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Z"]) | st.just(" ")))
def test_no_character_but_a_space_is_ever_lost(text):
    assert "".join(WORD.split(text)) == "".join(SMILES.split(text)).replace(" ", "") == text.replace(" ", "")
    assert WORD.join(WORD.split(text)).replace(" ", "") == text.replace(" ", "")
    assert CHAR.join(CHAR.split(text)) == text


@pytest.fixture(scope="module")
def wordpiece():
    stems = ["walk", "talk", "jump", "paint", "call", "cook", "clean"]
    return learn_wordpiece(
        (f"{stem}{ending} # café" for stem in stems for ending in ("", "s", "ed", "ing")), size=30
    )


def test_wordpiece_shares_endings_and_joins_back(wordpiece):
    assert wordpiece.split("kicking")[-1] == "##ing"
    for text in ("kicking, talked café.", "# # walks", "zebra walks"):
        assert wordpiece.join(wordpiece.split(text)) == text


def test_wordpiece_cuts_words_as_tensorflow_text_does(wordpiece):
    import tensorflow_text

    rng, letters = random.Random(0), [piece for piece in wordpiece.pieces if piece.isalpha()]
    words = ["".join(rng.choices([*letters, "ing", "ed"], k=rng.randint(1, 5))) for _ in range(500)]
    pieces = [*wordpiece.pieces, "[UNK]"]
    theirs = tensorflow_text.FastWordpieceTokenizer(pieces, no_pretokenization=True).tokenize(words).to_list()
    assert list(map(wordpiece.split, words)) == [[pieces[id_] for id_ in ids] for ids in theirs]
