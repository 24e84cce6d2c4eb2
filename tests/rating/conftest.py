import pytest

import kbrr
from tests.leaderboard.conftest import MARKUP

SYSTEMS = {
    "alpha-model": "😀 The sauna opens at {n}, says Ann.",
    "omega-model": "<think>omega-model</think>=Who knows {n}",
}


@pytest.fixture
def run():
    """The first system is plainly the better."""
    rows = [
        {"id": f"secret{n}", "system": name, "response": f"{reply.format(n=n)} {MARKUP}"}
        | {"context": ["Hello", f"When, on day {n}?"], "knowledge": f"The sauna opens at {n}. {MARKUP}"}
        for name, reply in SYSTEMS.items()
        for n in range(12)
    ]
    return kbrr.score(rows, metrics="precision_k,length", out="run").folder
