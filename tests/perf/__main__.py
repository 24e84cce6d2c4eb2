"""Runs the speed benchmarks: python -m tests.perf [NAME...]. Each checks that kbrr and its peer agree."""

import sys

from kbrr.cli.allocator import keep_freed_memory
from tests.perf import chat, checking, hotel_task, lexical, scale, sweeps

BENCHMARKS = [
    *(sweeps.hotel, sweeps.topical_chat, sweeps.beams, chat.mtrag, hotel_task.everything),
    *(lexical.chrf, lexical.rouge_and_meteor, lexical.self_bleu, lexical.resampling),
    checking.claims,
    *(scale.whole_command, scale.long_knowledge, scale.near_duplicates),
    *(scale.importing, scale.scoring, scale.repeating, scale.site),
]
known = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
if unknown := set(sys.argv[1:]) - known.keys():
    sys.exit(f"Unknown benchmarks {sorted(unknown)}. Choose from: {', '.join(known)}.")
keep_freed_memory()  # For the peers too.
for name in sys.argv[1:] or known:
    for outcome in known[name]():
        print(outcome, flush=True)
