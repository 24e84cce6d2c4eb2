"""What every benchmark shares."""

import random
import time
from dataclasses import dataclass, field


@dataclass
class Outcome:
    work: str
    peer: str
    ours: float
    theirs: float
    notes: list[str] = field(default_factory=list)

    def __str__(self):
        ratio = f"{self.work}: {self.theirs / self.ours:.1f}x ({self.ours:.2f} s; {self.peer} {self.theirs:.2f} s)"
        return "\n    ".join([ratio, *self.notes])


def timed(work, *arguments, **settings):
    start = time.perf_counter()
    result = work(*arguments, **settings)
    return time.perf_counter() - start, result


def remixed(texts, count, seed=0):
    """Distinct replies of a hotel reply's length, each made of four real ones."""
    draw = random.Random(seed)
    return [" ".join(draw.sample(texts, 4)) for _ in range(count)]
