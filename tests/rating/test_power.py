import numpy as np
import pytest

import kbrr
from kbrr.metrics.base import counted, mean_of
from kbrr.stats.resampling import randomisation_p, sum_by_group

METRIC, SIZE = "column:name=score", 4


def drawn(draw, groups, delta=0.0):
    """Two systems whose difference varies by group, as it does by hotel."""
    group_of = np.repeat(np.arange(groups), SIZE)
    scores = [draw.normal(size=groups)[group_of] + draw.normal(size=len(group_of)) + shift for shift in (0, delta)]
    return group_of, scores


def pilot(groups, systems="ab"):
    group_of, scores = drawn(np.random.default_rng(0), groups)
    rows = [
        {"id": n, "group": int(group), "system": name, "knowledge": "k", "response": "r", "score": score}
        for name, own in zip(systems, scores, strict=False)
        for n, (group, score) in enumerate(zip(group_of, own.tolist(), strict=True))
    ]
    return kbrr.score(rows, metrics=METRIC, out=f"pilot-{groups}-{systems}").folder


def share_found(groups, delta):
    draw, pairs = np.random.default_rng(1), []
    for _ in range(600):
        group_of, scores = drawn(draw, groups, delta)
        pairs.append(tuple(sum_by_group(counted(own), group_of) for own in scores))
    return np.mean(np.array(randomisation_p(pairs, mean_of, 2000)) < 0.05)


@pytest.mark.parametrize("delta", [0.4, 0.8, 1.6])
def test_kbrrs_own_test_finds_the_difference_four_times_in_five(cli, delta):
    plan = cli("power", pilot(600), "--metric", METRIC, "--delta", delta, "--json").json
    assert plan["examples"] == SIZE * plan["groups"]
    assert share_found(plan["groups"], delta) == pytest.approx(0.8, abs=0.07)


def test_without_a_delta_it_gives_the_smallest_difference_that_the_pilot_could_find(cli):
    plan = cli("power", pilot(300), "--metric", METRIC, "--json").json
    assert (plan["examples"], plan["groups"]) == (1200, 300)
    assert share_found(300, plan["delta"]) == pytest.approx(0.8, abs=0.07)
    assert "1,200 examples in 300 groups find" in cli("power", pilot(300), "--metric", METRIC).out


def test_a_pilot_that_cannot_tell_is_refused(cli):
    assert cli("power", pilot(4), "--metric", METRIC).refused("only 4 groups")
    assert cli("power", pilot(8, "a"), "--metric", METRIC).refused("no two systems")
    assert cli("power", pilot(8), "--metric", "length").refused("no variance")
    assert cli("power", pilot(8), "--metric", "self_bleu").refused("no test")
    assert cli("power", pilot(8), "--metric", METRIC, "--delta", 0).refused("above 0")
