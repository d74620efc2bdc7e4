"""The published corpora: where each is pinned, and how it becomes samples."""

import itertools
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from typing import Any

import regex

from zoo.data.corpus import MAX_LENGTH, Split, hold_out
from zoo.data.download import Remote, fetch
from zoo.data.melodies import tunes
from zoo.data.reading import read_lines
from zoo.data.tokenizers import CHAR, SMILES, WORD, Tokenizer

Parts = dict[str, Any]  # arguments of `Corpus.of`

GITHUB = "https://raw.githubusercontent.com"
_TEXYGEN = f"{GITHUB}/geek-ai/Texygen/3104e22ac75f3cc2070da2bf5e2da6d2bef149ad/data"
_CACCIA = f"{GITHUB}/pclucas14/GansFallingShort/e6be915b1aed7843d83f7d543bfb8de9f3d3461f"
_CMU = f"{GITHUB}/clab/sp2016.11-731/985cc65b59b53726f40e5e4e12ba0a34efa71646/hw4/data"
_ORGAN = f"{GITHUB}/gablg1/ORGAN/1e4494127f90ff2cb07842619a7c4559bc8899e9/data"
_SNLI = f"{GITHUB}/OanaMariaCamburu/e-SNLI/7b585a3f077fdea899780eb0473940522ae44a2e/dataset/eSNLI"
_BILLION = "1-billion-word-language-modeling-benchmark-r13output.tar.gz"
REMOTES = {
    remote.path: remote
    for remote in [
        Remote(
            "coco/image_coco.txt",
            f"{_TEXYGEN}/image_coco.txt",
            "2c0fd1f0f43aac6a9dc3926a535516ccf395de535e15ac1fd17cd569420736f5",
        ),
        Remote(
            "coco/test_coco.txt",
            f"{_TEXYGEN}/testdata/test_coco.txt",
            "72e25c9fb4d2cd43182ac602c92f6ffc377762147f9709572943b0b09174bcae",
        ),
        Remote(
            "poems/shi.txt",
            f"{_TEXYGEN}/shi.txt",
            "ac03c5fbb07776f0e43cb1ccfc74732f5313ab3d832df81c8e0db327df35e666",
        ),
        Remote(
            "news/emnlp_news.txt", f"{_TEXYGEN}/emnlp_news.txt", "538653e5f946b6f76e2b729c5aaa7507152354a3"
        ),
        Remote(
            "news/test_emnlp.txt",
            f"{_TEXYGEN}/testdata/test_emnlp.txt",
            "03c646d08f766f4140443db4419b1f0ee292bc0db514208873e9f2e166b95bd2",
        ),
        Remote(
            "news_caccia/valid.txt",
            f"{_CACCIA}/real_data_experiments/data/news/valid.txt",
            "e66a6fdd1f6cb15cb8f851051e5c49062270e0de1e69213289ce50b88a1d7281",
        ),
        Remote(
            "ptb/ptb.zip",
            f"{GITHUB}/d2l-ai/d2l-zh/b4cbf0e6d7db8df4efd749d1cbf26adf770e593b/data/ptb.zip",
            "310d8f602882a5716613815ed75596e5764ea84ed04c5630eebaaf2b943ec5aa",
        ),
        Remote(
            f"lm1b/{_BILLION}",
            f"https://www.statmt.org/lm-benchmark/{_BILLION}",
            "01ba60381110baf7f189dfd2b8374de371e8c9a340835793f190bdae9e90a34e",
        ),
        Remote(
            "lm1b/1b_benchmark.dev.tokens",
            f"{GITHUB}/tydhoang/CSE-143/7943eb852556a5b7755e255c7cbf521ad2c368bf/"
            "N-Gram%20Language%20Models/1b_benchmark.dev.tokens",
            "17cb1e765cc0ccbf2b25d6dfd5e7d03bc776882e579e77ed9626d65eb3bbdec7",
        ),
        Remote(
            "cmu_se/train.tgt",
            f"{_CMU}/train.tgt",
            "873633a87d0237882029056256292492f1c7b2ee1bca12bb02e38076f538b387",
        ),
        Remote(
            "cmu_se/dev.tgt",
            f"{_CMU}/dev.tgt",
            "65df02ad1d2b9a5d9279910cbb7f0fc93af75cf3ef886952e38ee3a4e2220cad",
        ),
        Remote(
            "obama/input.txt",
            f"{GITHUB}/samim23/obama-rnn/10248ee07440125e1e3ea3bd07f4b3b4b6b54131/input.txt",
            "11ec5f013964d47a45c55dbc3c9cefd71a6e3172",
        ),
        Remote(
            "obama/obama.txt",
            f"{GITHUB}/markusdumke/Deep-Learning-Seminar/bccbe415d552fe4436ba4c6b52dcd7f0d2ee56bd/"
            "data/obama.txt",
            "83ed83f6378b2b9a7d6a87fc158fb176267017ac4d5a8da0557f1b11c6b05285",
        ),
        Remote(
            "shakespeare/input.txt",
            f"{GITHUB}/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/"
            "data/tinyshakespeare/input.txt",
            "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
        ),
        Remote(
            "qm9/qm9_5k.csv",
            f"{_ORGAN}/qm9_5k.csv",
            "0e06ef5e594a32563ddaea4ab830a5f29a5b191c2dfbc41e71b8c8dc3b7d98c9",
        ),
        Remote(
            "nottingham/music_large.txt",
            f"{_ORGAN}/music_large.txt",
            "64a9e17572f92586aae92360b7ee63a046a5393669ce7a5d62347950803c4bd4",
        ),
        *(
            Remote(f"snli/{name}", f"{_SNLI}/{name}", checksum)
            for name, checksum in {
                "s1.train": "a21ff3f60f7b93cc766f03387dd8803f9ce6ba1a",
                "s2.train": "9f5cbb60f97a190ffb2d5f324030b94bd35064d1",
                "s1.dev": "28a398b5478b10b4b851d4bb5b2e5767171519add6586015ed50b9436df11d00",
                "s2.dev": "a8c59709630b64ba103f7784c0cb7104a6baf23234562487264d9634714f5d2b",
                "s1.test": "62cb8107dc3c56a4376e5e521842be24e0d61c92c346b94917da2bbf2a47d8be",
                "s2.test": "1174f3ad30a3c30fc0f9eeffc1b3b6a79e0514026c5a658968a8e2a324b311a1",
            }.items()
        ),
        Remote(
            "book/1342-0.txt",
            f"{GITHUB}/GITenberg/Pride-and-Prejudice_1342/81db45c9c48c592f0b77f01fc59e677ad0a5634e/1342-0.txt",
            "48e0522844402a86a3ea98f0947ba85ea54838db3c59022299298ed968a5a163",
        ),
    ]
}

CHARACTERS = 32  # of each line of One Billion Word, as in Gulrajani et al. 2017
BILLION_LINES, BILLION_TEST_LINES = 1_000_000, 10_000
_SENTENCE_END = regex.compile(r"""(?<=[.!?]["”]?)(?<!\b(?:[A-Z]|Mrs?|Ms|Dr|St)\.)\s+(?=["“]?\p{Lu})""")
_NOTES = 32  # as in SeqGAN
_SPEECH_TOKENS = 50  # longer sentences are left out
_SNLI_TOKENS = 15  # as in ARAE
_BOOK_TOKENS, _TEST_CHAPTERS = 30, 6


def _lines(path: str) -> list[str]:
    return read_lines(fetch(REMOTES[path]))


def _split(lines: Iterable[str], tokenizer: Tokenizer = WORD) -> Split:
    return Split([tokens for tokens in map(tokenizer.split, lines) if tokens])


def _published(train: str, test: str, change: Callable[[str], str] = str) -> Parts:
    data, held_out = (_split(map(change, _lines(path))) for path in (train, test))
    return {"tokenizer": WORD, "data": data, "test": held_out}


def _our_split(whole: Split, tokenizer: Tokenizer = WORD) -> Parts:
    """A fifth is for testing. Repeats go first, so that no test line is also a training line."""
    distinct = dict.fromkeys(map(tuple, whole.samples))
    data, test = hold_out(Split(list(distinct)), len(distinct) // 5)
    return {"tokenizer": tokenizer, "data": data, "test": test}


def _ptb() -> Parts:
    with zipfile.ZipFile(fetch(REMOTES["ptb/ptb.zip"])) as archive:
        data, test = (
            _split(archive.read(f"ptb/ptb.{part}.txt").decode().split("\n")) for part in ("train", "test")
        )
    return {"tokenizer": WORD, "data": data, "test": test}


def _openings(lines: Iterable[str]) -> Split:
    return _split((line[:CHARACTERS].rstrip() for line in lines), CHAR)


def _lm1b() -> Parts:
    """The first shards of each part by name, read from the archive without unpacking it."""
    with tarfile.open(fetch(REMOTES[f"lm1b/{_BILLION}"])) as archive:

        def first(count: int, shards: str) -> Split:
            files: Any = (archive.extractfile(name) for name in sorted(archive.getnames()) if shards in name)
            return _openings(map(bytes.decode, itertools.islice(itertools.chain.from_iterable(files), count)))

        data = first(BILLION_LINES, "training-monolingual.tokenized.shuffled/news.en-")
        test = first(BILLION_TEST_LINES, "heldout-monolingual.tokenized.shuffled/news.en.heldout-")
    return {"tokenizer": CHAR, "data": data, "test": test}


def _cmu_se(longest: int = MAX_LENGTH) -> Parts:
    """It has no English test file, so its development file serves, less the lines that training has."""
    parts = _published("cmu_se/train.tgt", "cmu_se/dev.tgt", lambda line: regex.sub(r"</?s>", "", line))
    for name, barred in {"data": set(), "test": set(map(tuple, parts["data"].samples))}.items():
        samples = [line for line in parts[name].samples if len(line) <= longest and tuple(line) not in barred]
        parts[name] = Split(samples, ["question" if tokens[-1] == "?" else "statement" for tokens in samples])
    return parts


def _speeches(path: str, line_break: str) -> Parts:
    text = fetch(REMOTES[path]).read_text("utf-8", errors="replace").replace("\n", line_break)
    sentences = _split(_SENTENCE_END.split(text)).samples
    return _our_split(Split([tokens for tokens in sentences if len(tokens) <= _SPEECH_TOKENS]))


def _shakespeare() -> Parts:
    """Without the speakers' names, which follow each blank line."""
    pairs = itertools.pairwise(["", *_lines("shakespeare/input.txt")])
    return _our_split(_split(line for above, line in pairs if above))


def _snli(part: str) -> Parts:
    """Premises and hypotheses in lower case, each once. No test line is also a training line."""

    def distinct(name: str) -> dict[tuple[str, ...], None]:
        lines = _split(line.lower() for side in "12" for line in _lines(f"snli/s{side}.{name}")).samples
        return dict.fromkeys(tuple(tokens) for tokens in lines if len(tokens) <= _SNLI_TOKENS)

    data = distinct(part)
    test = [tokens for tokens in distinct("test") if tokens not in data]
    return {"tokenizer": WORD, "data": Split(list(data)), "test": Split(test)}


def _book() -> Parts:
    """Sentences in lower case, cut at semicolons too. A chapter is a document; the last are the test."""
    story = "\n".join(_lines("book/1342-0.txt")).partition("End of the Project Gutenberg")[0]
    chapters = regex.split(r"\nChapter \d+\n", regex.sub(r"[_“”]", "", story))[1:]

    def read(part: list[str]) -> Split:
        ended = (
            piece for chapter in part for piece in [*_SENTENCE_END.split(chapter.replace("\n", " ")), ""]
        )
        lines = [WORD.split(clause.lower()) for piece in ended for clause in regex.split(r"(?<=;) ", piece)]
        places = [place for place, tokens in enumerate(lines) if 0 < len(tokens) <= _BOOK_TOKENS]
        return Split([lines[place] for place in places], places=places)

    return {
        "tokenizer": WORD,
        "data": read(chapters[:-_TEST_CHAPTERS]),
        "test": read(chapters[-_TEST_CHAPTERS:]),
    }


def _nottingham() -> Parts:
    """Runs of notes, with no overlap. Tunes repeat their phrases, so whole tunes are held out."""
    whole = tunes("\n".join(_lines("nottingham/music_large.txt")))
    rest, test = (
        dict.fromkeys(
            tuple(tune[at : at + _NOTES])
            for tune in part.samples
            for at in range(0, len(tune) - _NOTES + 1, _NOTES)
        )
        for part in hold_out(Split([list(map(str, tune)) for tune in whole]), len(whole) // 5)
    )
    return {
        "tokenizer": WORD,
        "data": Split(list(rest)),
        "test": Split([run for run in test if run not in rest]),
    }


LOADERS: dict[str, Callable[[], Parts]] = {
    "coco": lambda: _published("coco/image_coco.txt", "coco/test_coco.txt"),
    "poems": lambda: _our_split(_split(_lines("poems/shi.txt"))),
    "news": lambda: _published("news/emnlp_news.txt", "news/test_emnlp.txt", str.lower),
    "news-small": lambda: _published("news_caccia/valid.txt", "news/test_emnlp.txt", str.lower),
    "ptb": _ptb,
    "lm1b": _lm1b,
    "lm1b-small": lambda: _our_split(_openings(_lines("lm1b/1b_benchmark.dev.tokens")), CHAR),
    "cmu-se": _cmu_se,
    "cmu-se-short": lambda: _cmu_se(longest=8),
    "obama": lambda: _speeches("obama/input.txt", " "),
    "obama-small": lambda: _speeches("obama/obama.txt", ""),  # wrapped in the middle of words
    "shakespeare": _shakespeare,
    "snli": lambda: _snli("train"),
    "snli-small": lambda: _snli("dev"),
    "book": _book,
    "qm9": lambda: _our_split(_split(_lines("qm9/qm9_5k.csv")[1:], SMILES), SMILES),
    "nottingham": _nottingham,
}
