"""WordNet's synonyms, read through nltk from the data folder."""

import functools
import warnings
from pathlib import Path
from typing import Any

from kbrr.data.downloads import fetch


def wordnet_folder() -> Path:
    return fetch("nltk_data/corpora/wordnet.zip")


@functools.cache
def wordnet() -> Any:
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

    class EnglishWordNet(WordNetCorpusReader):
        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need this mapping, and it takes seconds."""

    folder = wordnet_folder()
    nltk.data.path.append(str(folder.parents[1]))  # nltk reads only below its data paths.
    with warnings.catch_warnings(action="ignore"):
        return EnglishWordNet(str(folder), None)


@functools.lru_cache(maxsize=200_000)
def synonyms(word: str) -> frozenset[str]:
    """The one-word lemmas that share a sense with the word, and the word itself."""
    names = {name for sense in wordnet().synsets(word) for name in sense.lemma_names()}
    return frozenset({word, *(name for name in names if "_" not in name)})
