"""Ranks that say only what the tests support."""

from collections.abc import Iterable


def rank_ranges(count: int, wins: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The best and worst rank of each system, from the (winner, loser) pairs that differ significantly."""
    best, worst = [1] * count, [count] * count
    for winner, loser in wins:
        best[loser] += 1
        worst[winner] -= 1
    return list(zip(best, worst, strict=True))


def pareto_front(points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """The points that no other beats on both axes, from left to right."""
    front: list[tuple[float, float]] = []
    for point in sorted(set(points), reverse=True):
        if not front or point[1] > front[-1][1]:
            front.append(point)
    return front[::-1]
