import pytest
import torch
from scipy.stats import kstest
from transformers import TemperatureLogitsWarper, TopPLogitsWarper

from kbrr.steering.sampling import sample_nucleus, uniform_draws


@pytest.mark.parametrize(
    ("spread", "top_p", "temperature"), [(4, 0.9, 0.7), (2, 0.9, 1), (0.5, 0.9, 1), (3, 1.0, 1), (3, 0.01, 1)]
)
def test_each_token_is_drawn_with_its_probability_in_the_exact_nucleus(spread, top_p, temperature):
    torch.manual_seed(0)
    logits = spread * torch.randn(1, 1500, dtype=torch.float64)
    warped = TopPLogitsWarper(top_p)(None, TemperatureLogitsWarper(float(temperature))(None, logits))
    expected = warped.softmax(-1)[0]
    count = 8000
    evenly = (torch.arange(count, dtype=torch.float64) + 0.5) / count

    tokens = sample_nucleus(logits.expand(count, -1), evenly, top_p, temperature)

    shares = tokens.bincount(minlength=1500) / count
    assert (shares - expected).abs().max() <= 1.001 / count
    assert not shares[expected == 0].any()


def test_the_extreme_draws_pick_the_first_and_last_of_the_nucleus():
    logits = torch.tensor([[0.06, 0.5, 0.3, 0.14]]).log().expand(2, -1)
    assert sample_nucleus(logits, torch.tensor([0.0, 1.0]), 0.9, 1).tolist() == [1, 3]


def test_draws_are_uniform_and_depend_only_on_seed_example_and_step():
    assert list(uniform_draws(3, "a", 40)[:5]) == list(uniform_draws(3, "a", 5))
    assert len({uniform_draws(*key, 1)[0] for key in [(1, "11"), (11, "1"), (1, "1")]}) == 3
    assert kstest([draw for seed in range(100) for draw in uniform_draws(seed, "a", 40)], "uniform").pvalue > 0.01


@pytest.mark.parametrize("spread", [1, 3, 5])
def test_the_shortcuts_pick_what_a_full_sort_picks(spread):
    torch.manual_seed(spread)
    logits, draws = spread * torch.randn(200, 20_011, dtype=torch.float64), torch.rand(200, dtype=torch.float64)
    logits[:50, -3] += 4 * spread
    top, order = logits.softmax(-1).sort(descending=True)
    mass = top.cumsum(-1)
    nucleus = mass.gather(1, (mass < 0.9).sum(-1, keepdim=True))

    expected = order.gather(1, (mass <= draws.unsqueeze(1) * nucleus).sum(-1, keepdim=True)).squeeze(1)

    assert sample_nucleus(logits, draws, 0.9, 1).tolist() == expected.tolist()
