"""Holds sqlglot to the lineage in statements.json, as the crate's unit tests hold our analyser to it."""

import json
from pathlib import Path

import pytest
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

DIALECT = "snowflake"
DATA = json.loads(Path(__file__).with_name("statements.json").read_text(encoding="utf-8"))
DEFAULTS = {"catalog": DATA["database"], "db": DATA["schema"]}


def schema():
    tables = MappingSchema(dialect=DIALECT)
    for table, columns in DATA["catalog"].items():
        tables.add_table(table, {f'"{column}"': "variant" for column in columns})
    return tables


def source(leaf):
    table = leaf.expression
    names = (part for part in (table.catalog, table.db, table.name) if part)
    name = ".".join(part if part == part.upper() else f'"{part}"' for part in names)
    column = exp.to_column(leaf.name, dialect=DIALECT).name
    return f"{name.removeprefix(DATA['database'] + '.' + DATA['schema'] + '.')}.{column}"


def sqlglot_columns(sql):
    """Each output column, with the table columns at the leaves of its lineage."""
    columns = []
    for name, root in lineage(None, sql, schema=schema(), dialect=DIALECT, **DEFAULTS).items():
        sources = {source(node) for node in root.walk() if isinstance(node.expression, exp.Table)}
        columns.append(f"{name} <- {', '.join(sorted(sources))}".strip())
    return columns


def without_kinds(columns):
    """sqlglot does not tell a copy from a derived column."""
    return [column.replace(" = ", " <- ") for column in columns]


@pytest.mark.parametrize("case", DATA["cases"], ids=lambda case: case["name"])
def test_sqlglot_agrees_or_differs_as_recorded(case):
    expected = without_kinds(case["columns"])
    if difference := case.get("sqlglot"):
        assert difference["why"]
        assert difference["columns"] != expected
        expected = difference["columns"]
    assert sqlglot_columns(case["sql"]) == expected


def test_at_least_fifty_statements_agree():
    assert len({case["sql"] for case in DATA["cases"] if "sqlglot" not in case}) >= 50
