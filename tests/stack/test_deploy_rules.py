"""Which rules `make deploy` packs."""

from types import SimpleNamespace

import pytest

from deploy import NO_RULES, choose_rules

DEPLOYED = b"exclude.tables = ['layoffs_*']\n"


@pytest.mark.parametrize(
    ("choice", "text", "packed"),
    [
        ("mine.toml", b"# No rule yet.\n", DEPLOYED),
        ("mine.toml", b"exclude.tables = []\n", b"exclude.tables = []\n"),
        ("mine.toml", b"not TOML", b"not TOML"),
        ("keep", b"exclude.tables = ['tmp_*']\n", DEPLOYED),
        ("none", b"", NO_RULES),
    ],
)
def test_only_a_statement_replaces_the_stacks_rules(choice, text, packed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_bytes(text)
    stack = SimpleNamespace(name="lineage", rules=lambda: DEPLOYED)
    assert choose_rules(choice, stack).read_bytes() == packed
