"""A curve joins the settings of one model, and no others."""

from kbrr.analysis.curves import curves_of
from kbrr.runs.run import System, SystemRecord
from kbrr.specs.systems import curve_of


def chat_systems(**settings):
    systems = {}
    for name, (model, prompt, bias) in settings.items():
        signature = {"generator": "chat", "model": model, "prompt": prompt}
        if bias:
            signature |= {"profile": {"bias": {"context": bias}}, "layout": {"context": "context"}}
        systems[name] = System(SystemRecord(signature=signature, curve=curve_of(name, signature)), [], name)
    return systems


def test_each_model_has_its_own_curve_through_its_own_plain_system():
    systems = chat_systems(
        prompted=("small", "strict", None),
        unbiased=("small", "plain", None),
        small_low=("small", "plain", 0.3),
        large=("large", "plain", None),
        large_high=("large", "plain", 2),
    )
    assert curves_of(systems) == {
        ("", "context (unbiased)"): [(0.3, "small_low"), (1, "unbiased")],
        ("", "context (large)"): [(1, "large"), (2, "large_high")],
    }


def test_another_models_unbiased_system_is_no_point_of_a_curve():
    systems = chat_systems(unbiased=("small", "plain", None), high=("large", "plain", 2))
    assert curves_of(systems) == {("", "context"): [(2, "high")]}
