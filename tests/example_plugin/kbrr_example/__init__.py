"""An example kbrr plugin."""

import random
from pathlib import Path

import kbrr

TASKS = Path(__file__).parent / "tasks"


class SomeWords:
    """Replies with a few words of the knowledge."""

    def __init__(self, count: int = 5):
        self.count = count

    def generate(self, requests):
        for request in requests:
            draw = random.Random(f"{request.seed} {request.example.id}")
            yield request.answer(" ".join(draw.choices(request.example.knowledge_text.split(), k=self.count)))


class Questions(kbrr.MeanMetric):
    """Share of responses that ask something."""

    def values(self, examples, responses):
        return [100 * ("?" in response) for response in responses]


class Whole:
    """Takes each whole response for the speaker's own."""

    signature = "whole"

    def tag(self, examples, responses):
        return [[kbrr.Entity(0, len(response), "speaker")] if response else [] for response in responses]
