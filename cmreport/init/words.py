"""What the words in a column's or a file's name usually mean. The words are in `header_words.yaml`."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

import yaml

ROLES = ("truth", "label", "prediction", "output", "answer", "score")
REPEAT_KINDS = ("retrained", "readers", "resampled")
DESIGN = ("model", "fold", *REPEAT_KINDS)
_UNSPACED = re.compile("[\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff]")
_ARABIC_TO_PERSIAN = str.maketrans("يك", "یک", "\u200c")


@lru_cache(2**14)
def words(name: str) -> list[str]:
    """Without letter case or accents: `trueLabel_2` is true, label and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold().translate(_ARABIC_TO_PERSIAN)
    decomposed = unicodedata.normalize("NFKD", spaced)
    bare = "".join(each for each in decomposed if unicodedata.category(each)[0] != "M")
    return re.findall(r"[^\W\d_]+|\d+", bare)


@cache
def _dictionary() -> dict[str, set[str]]:
    found = defaultdict(set)
    listing = yaml.load(files(__package__).joinpath("header_words.yaml").read_bytes(), yaml.BaseLoader)
    for meaning, languages in listing.items():
        for word in words(" ".join(languages.values())):
            found[word].add(meaning)
    return dict(found)


def _known_in(word: str) -> list[str]:
    """The known words in a word: itself, the two in `truelabel`, or those in a Chinese phrase."""
    known = _dictionary()
    if word in known:
        return [word]
    if _UNSPACED.search(word):
        return [each for each in known if each in word and _UNSPACED.search(each)]
    halves = ([word[:cut], word[cut:]] for cut in range(1, min(len(word), 20)))
    pairs = (pair for pair in halves if all(len(each) > 2 or each == "y" for each in pair))
    return next((pair for pair in pairs if known.keys() >= set(pair)), [])


@cache
def meanings(name: str) -> frozenset[str]:
    """What the name's words mean, by `header_words.yaml`. Two neighbouring words may make one phrase."""
    own = words(name.replace("{class}", ""))
    phrases = [one + other for one, other in pairwise(own) if len(one) > 1 or not (one + other).isascii()]
    found = [each for word in own for each in _known_in(word)] + phrases
    return frozenset(meaning for word in found for meaning in _dictionary().get(word, ()))


def says(name: str, *wanted: str) -> bool:
    """Whether a name has a word with one of these meanings: `y_pred_forest` says prediction."""
    return not meanings(name).isdisjoint(wanted)


def says_only(name: str, *wanted: str) -> bool:
    """`model_name` says only model, but `model_size` does not."""
    own = [word for word in words(name) if word not in ("name", "id", "no", "num", "number", "idx", "index")]
    return bool(own) and all(says(word, *wanted) for word in own)


@cache
def qualifier(name: str) -> str:
    """What is left of a name without its role: `forest` of `y_pred_forest`."""
    pieces = re.split(r"[^\w\u200c]+|_", name.replace("{class}", ""))
    roles = ("truth", "label", "prediction", "answer", "score")
    return "_".join(piece for piece in pieces if not all(says(word, *roles) for word in words(piece)))
