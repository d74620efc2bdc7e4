"""Folk tunes in ABC notation, as the MIDI numbers of their notes. Lengths, rests and repeats are left out."""

import regex

_SEMITONES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
_FIFTHS = "FCGDAEB"  # the order of sharps
_ACCIDENTALS = {"^": 1, "^^": 2, "_": -1, "__": -2, "=": 0}
_NOT_NOTES = regex.compile(
    r'"[^"]*"|![^!]*!|\{[^}]*\}|\[[A-Z]:[^\]]*\]|%.*'
)  # chords' names, ornaments, remarks
_NOTE = regex.compile(r"(\^{1,2}|_{1,2}|=)?([A-Ga-g])([,']*)")
_EVENT = regex.compile(rf"[|-]|\[[^\]\[|]*\]|\+[^+|]*\+|{_NOTE.pattern}")  # a bar, tie, chord or note


def signature(key: str) -> dict[str, int]:
    """What a major or minor key, such as Bb or F#m, adds to each letter."""
    sharps = _FIFTHS.index(key[0]) - 1 + 7 * (("#" in key) - ("b" in key)) - 3 * key.endswith("m")
    return dict.fromkeys(_FIFTHS[:sharps], 1) if sharps >= 0 else dict.fromkeys(_FIFTHS[sharps:], -1)


def pitches(tune: str) -> list[int]:
    """Of a chord, the highest, and of tied notes, one. An accidental holds for its letter in its bar."""
    found: list[int] = []
    key: dict[str, int] = {}
    bar: dict[str, int] = {}
    tied = False
    for line in tune.split("\n"):
        if line[1:2] == ":" and line[0].isalpha():
            key = signature(line[2:].strip()) if line[0] == "K" else key
            continue
        for event in _EVENT.finditer(_NOT_NOTES.sub("", line)):
            bar, heard = {} if event[0] == "|" else bar, []
            for accidental, letter, octaves in _NOTE.findall(event[0]):
                bar |= {letter.upper(): _ACCIDENTALS[accidental]} if accidental else {}
                octave = 5 + letter.islower() + octaves.count("'") - octaves.count(",")
                heard.append(12 * octave + _SEMITONES[letter.upper()] + (key | bar).get(letter.upper(), 0))
            if heard and not (tied and found[-1:] == [max(heard)]):
                found.append(max(heard))
            tied = event[0] == "-" or (tied and not heard)
    return found


def tunes(text: str) -> list[list[int]]:
    return [pitches(f"X:{tune}") for tune in regex.split(r"(?m)^X:", text)[1:]]
