"""Sets a checker's decisions and spans against RAGTruth's: python -m tests.claims.accuracy [odd|even] [CHECKER]"""

import sys

from sklearn.metrics import precision_recall_fscore_support

from kbrr.claims.checking import Checking
from kbrr.data import ragtruth


def figures(marked, flagged):
    found = precision_recall_fscore_support(marked, flagged, average="binary")[:3]
    return ", ".join(
        f"{name} {100 * each:.1f}" for name, each in zip(("precision", "recall", "F1"), found, strict=True)
    )


def covered(spans, text):
    return [any(start <= place < end for start, end in spans) for place in range(len(text))]


def main(split="odd", checker="default"):
    for kind in ("qa", "data2txt"):
        labelled = ragtruth.labelled(kind, split)
        replies = Checking(checker, "en").check(
            [each.example for each in labelled], [each.response for each in labelled]
        )
        is_low = [isinstance(reply.full_support, float) and reply.full_support < 50 for reply in replies]
        print(kind, "responses:", figures([bool(each.spans) for each in labelled], is_low))
        claims, characters = ([], []), ([], [])
        for each, reply in zip(labelled, replies, strict=True):
            marked = covered(each.spans, each.response)
            claims[0].extend(any(marked[claim.start : claim.end]) for claim in reply.claims)
            claims[1].extend(claim.verdict != "supported" for claim in reply.claims)
            characters[0].extend(marked)
            flagged = [(claim.start, claim.end) for claim in reply.claims if claim.verdict != "supported"]
            characters[1].extend(covered(flagged, each.response))
        print(kind, "claims:", figures(*claims))
        print(kind, "characters:", figures(*characters))


if __name__ == "__main__":
    main(*sys.argv[1:])
