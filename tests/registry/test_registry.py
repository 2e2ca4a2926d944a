import random
import textwrap

import pytest

import factorzoo as fz
from factorzoo.registry.builder import get_builtin_registry_path


def load_catalogue(directory, text, encoding="utf-8"):
    (directory / "registry.yaml").write_text(textwrap.dedent(text), encoding=encoding)
    return fz.Zoo(directory).catalogue


def test_builtin_catalogue_has_expected_families(tmp_path):
    zoo = fz.Zoo(tmp_path / "nowhere")
    assert [len(zoo.list(tag)) for tag in ("orderflow", "technical", "style")] == [63, 14, 8]
    assert set(zoo.plugins()["state"]) == {"ok"}
    assert zoo.show("lms_slope")["direction"] == -1
    assert not (tmp_path / "nowhere").exists()


def test_each_expands_one_entry_over_combinations(tmp_path):
    catalogue = load_catalogue(
        tmp_path,
        """
        factors:
          back_{speed}_{days}:
            each: {days: [5, 10], speed: {now: 0, late: 2}}
            use: past_return
            with: {window: "{days}", skip: "{speed}"}
            about: Over {days} days.
            tags: mine
        """,
    )
    assert catalogue.select(tags="mine") == ["back_now_5", "back_late_5", "back_now_10", "back_late_10"]
    assert catalogue.get_factor("back_late_10").params == {"window": 10, "skip": 2}
    assert catalogue.get_factor("back_now_5").doc.startswith("Over 5 days.")


def test_entry_inherits_from_another_entry(tmp_path):
    item = load_catalogue(
        tmp_path, "factors: {quick: {use: lms_slope, smooth: 5, with: {sample: small}}}"
    ).get_factor("quick")
    assert (item.smooth, item.direction, item.tags) == (5, -1, ())
    assert item.params == {"statistic": "slope", "sample": "small"}


def test_price_indicator_variant_keeps_unit(tmp_path):
    catalogue = load_catalogue(
        tmp_path, "factors: {ma20: {use: ma, with: {window: 20}}, above: {use: ma, with: {rule: true}}}"
    )
    assert (catalogue.get_factor("ma20").unit, catalogue.get_factor("above").unit) == ("price", None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_registry_reads_common_encodings(tmp_path, encoding):
    catalogue = load_catalogue(tmp_path, "factors: {反转: {use: reversal, about: 二十日反转因子}}", encoding)
    assert catalogue.get_factor("反转").about == "二十日反转因子"


def test_builtin_entry_is_replaced_only_with_override(tmp_path):
    with pytest.raises(fz.FactorzooError, match="defined twice") as error:
        load_catalogue(tmp_path, "factors: {lms: {use: acf}}")
    assert str(get_builtin_registry_path()) in str(error.value)
    assert str(tmp_path / "registry.yaml") in str(error.value)
    assert (
        load_catalogue(tmp_path, "factors: {lms: {use: reversal, override: true}}")
        .get_factor("lms")
        .direction
        == -1
    )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{use: past_retrun}", "Did you mean 'past_return'"),
        ("{use: 'os.system'}", "Unknown method"),
        ("{use: past_return, with: {windw: 5}}", "Did you mean 'window'"),
        ("{use: past_return, with: {window: soon}}", "with.window"),
        ("{use: lms, smoth: 5}", "Did you mean 'smooth'"),
        ("{use: lms, smooth: 0}", "smooth"),
        ("{use: lms, direction: 2}", "direction"),
        ("{use: lms, transform: [normalise]}", "not one of rank"),
        ("{use: lms, each: {a: []}}", "non-empty list of values"),
        ("{use: weighted_blend}", "needs the parameter 'weights'"),
        ("{use: weighted_blend, with: {weights: {lsm: 1}}}", "Unknown factor 'lsm'"),
        ("{use: weighted_blend, with: {weights: {mine: 1}}}", "depends on itself"),
        ("{use: weighted_blend, with: {weights: {lms: 1, reversal: 1}}}", "parts: final"),
        ("lms", "a mapping"),
    ],
)
def test_entry_error_names_file_and_entry(tmp_path, entry, message):
    with pytest.raises(fz.FactorzooError, match=message) as error:
        load_catalogue(tmp_path, f"factors:\n  mine: {entry}")
    assert f"{tmp_path / 'registry.yaml'}, entry 'mine'" in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("factors:\n  a: {use: lms}\n  a: {use: ost}", "twice, on lines 2 and 3"),
        ("factors: {a: {use: b}, b: {use: a}}", "Circular `use` reference: a -> b -> a"),
        pytest.param("[" * 100_000, "not valid YAML", id="deep"),
        ("factor: {}", "Did you mean 'factors'"),
        ("factors: {../a: {use: lms}}", "cannot be a name"),
        ("factors: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("factors: {a: &a {use: lms, with: {x: *a}}}", "expands to over"),
        (
            "factors: {'a{a}{b}{c}': {use: lms, each: {a: &n " + str(list(range(99))) + ", b: *n, c: *n}}}",
            "expands to over",
        ),
    ],
)
def test_invalid_file_is_rejected(tmp_path, text, message):
    with pytest.raises(fz.FactorzooError, match=message):
        load_catalogue(tmp_path, text)


def generate_corrupt_registries(seed):
    """Yield endless small edits of a valid file."""
    rng = random.Random(seed)
    valid = """factors:
  a_{n}: &a {use: acf, each: {n: [1, 2]}, with: {statistic: skew, sample: small}, smooth: 5, tags: [x]}
  b: {<<: *a, each: {}, transform: [rank, {neutralize: [size]}, {winsorize: 2}], direction: -1}
  c: {use: weighted_blend, with: {weights: {a_1: 1, a_2: -1}, scale: rank}}
  e: {use: kdj, with: {line: k, window: 9}}
universes: {u: {use: smallest, with: {by: float_cap, count: 9}}}
models: {m: {use: ridge}}"""
    fragments = [
        *"{}[]:,&*!?-#'\"\n 019",
        "null",
        "[]",
        "{}",
        ".nan",
        "1e999",
        "2024-13-01",
        "<<",
        "each",
        "with",
        "中",
        "!!int ",
    ]
    while True:
        text = valid
        for _ in range(rng.randint(1, 3)):
            index = rng.randrange(len(text))
            text = text[:index] + rng.choice(fragments) + text[index + rng.choice([0, 1, 1, 3, 6]) :]
        yield text


def test_corrupt_file_loads_or_is_rejected_with_its_path(tmp_path):
    rejected_count = 0
    for text, _ in zip(generate_corrupt_registries(0), range(60), strict=False):
        try:
            load_catalogue(tmp_path, text)
        except fz.FactorzooError as error:
            assert "registry.yaml" in str(error)
            rejected_count += 1
    assert rejected_count > 30
