"""As much of Snowflake as a stream's script needs. DuckDB runs the queries and DML, as sqlglot translates them.

Streams, tasks, scripting, the case of names and the refusal of a nondeterministic MERGE are modelled, as documented.
"""

import re
from functools import cache

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

DIALECT = "snowflake"
PART = r'(?:"(?:[^"]|"")+"|\w+)'
NAME = rf"{PART}\.{PART}\.{PART}"
TEXT = r"'(?:[^']|'')*'"
SHOWN = {"name": "TEXT", "table_name": "TEXT", "comment": "TEXT"}
METADATA = {"METADATA$ACTION": "TEXT", "METADATA$ISUPDATE": "BOOLEAN", "METADATA$ROW_ID": "TEXT"}
DATABASE = duckdb.connect(config={"threads": 1})


class FaultError(Exception):
    """The script did wrong. The message starts with the kind of fault."""


def opaque(*parts):
    """DuckDB ignores the case of names, so it gets names that differ whenever Snowflake's do."""
    return "n" + "_".join(part.encode().hex() for part in parts)


@cache
def object_name(sql):
    return opaque(*(part.name for part in normalize_identifiers(exp.to_table(sql, dialect=DIALECT), DIALECT).parts))


@cache
def parse(sql):
    tree = normalize_identifiers(sqlglot.parse_one(sql, DIALECT), DIALECT)
    for identifier in tree.find_all(exp.Identifier):
        identifier.set("this", opaque(identifier.name))
    for table in tree.find_all(exp.Table):
        table.set("this", exp.to_identifier("n" + "_".join(part.name[1:] for part in table.parts)))
        table.set("db", None)
        table.set("catalog", None)
    return tree


@cache
def translate(sql):
    return parse(sql).sql("duckdb")


@cache
def conflicts(sql):
    """A query for the target rows that a MERGE would update twice, or both update and delete."""
    merge = parse(sql)
    action = " ".join(
        f"WHEN {(when.args.get('condition') or exp.true()).sql('duckdb')} "
        f"THEN {int(isinstance(when.args['then'], exp.Update))}"
        for when in merge.args["whens"].expressions
        if when.args["matched"]
    )
    target, source, on = (merge.args[part].sql("duckdb") for part in ("this", "using", "on"))
    return (
        f"SELECT 1 FROM (SELECT {merge.this.alias_or_name}.rowid AS place, CASE {action} END AS updates "
        f"FROM {target} JOIN {source} ON {on}) GROUP BY place HAVING COUNT(updates) > 1 AND SUM(updates) > 0"
    )


@cache
def statements(script):
    """Split by a real tokenizer, so a name that ended its quotes or a comment would show."""
    found, start = [], None
    for token in sqlglot.tokenize(script, DIALECT):
        if token.token_type == sqlglot.TokenType.SEMICOLON:
            found.append(script[start : token.start])
            start = None
        elif start is None:
            start = token.start
    assert start is None, "the script does not end with a semicolon"
    return found


def block_statements(quoted):
    """The statements of a scripting block. `IF … THEN` and `BEGIN` end in no semicolon, so they are given one."""
    block = re.sub(r"^(BEGIN|IF .* THEN)$", r"\1;", sqlglot.tokenize(quoted, DIALECT)[0].text, flags=re.MULTILINE)
    declare, begin, *body, end = statements(block)
    assert (declare.split(), begin, end) == (["DECLARE", "ours", "INTEGER"], "BEGIN", "END")
    return body


class Stream:
    """A standard stream: the net difference, row by row, between the table at its offset and the table now."""

    def __init__(self, rows, shows_initial_rows, shown):
        self.shown = shown
        self.rows, self.offset = rows, dict(rows)
        self.is_initial = shows_initial_rows and bool(rows)

    def changes(self):
        # Until it is first consumed, it holds only the rows that were there when it was made.
        before, after = ({}, self.offset) if self.is_initial else (self.offset, self.rows)
        return [
            (*image[row_id], action, row_id in before and row_id in after, str(row_id))
            for action, image in (("DELETE", before), ("INSERT", after))
            for row_id in image
            if before.get(row_id) != after.get(row_id)
        ]

    def consume(self):
        if not self.is_initial:
            self.offset = dict(self.rows)
        self.is_initial = False


class Warehouse:
    """An account with one loaded table, whose `rows` are tuples by row id."""

    def __init__(self, source, types, rows):
        for (table,) in DATABASE.execute("SELECT table_name FROM duckdb_tables()").fetchall():
            DATABASE.execute(f"DROP TABLE {table}")
        self.source, self.types, self.rows = opaque(*source), types, rows
        self.is_tracked, self.streams, self.tasks, self.resumed = False, {}, {}, set()

    def run_script(self, script):
        self.store(self.source, self.types, self.rows.values())
        for sql in statements(script):
            if found := re.fullmatch(rf"ALTER TABLE ({NAME}) SET CHANGE_TRACKING = TRUE", sql):
                self.is_tracked |= object_name(found[1]) == self.source
            else:
                self.run_block(block_statements(sql.removeprefix("EXECUTE IMMEDIATE ")))

    def run_block(self, block):
        ours, is_skipping = None, False
        for sql in block:
            if sql in ("IF (ours = 0) THEN", "END IF"):
                is_skipping = sql != "END IF" and ours != 0
            elif re.fullmatch(rf"SHOW STREAMS IN SCHEMA {PART}\.{PART}", sql):
                self.store(opaque("SHOWN"), SHOWN, [])
                for stream in self.streams.values():
                    DATABASE.execute(f"INSERT INTO {opaque('SHOWN')} VALUES (?, ?, ?)", stream.shown)
            elif " INTO :ours " in sql:
                query = sql.replace("INTO :ours FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))", "FROM shown")
                [(ours,)] = self.execute(translate(query))
            elif not is_skipping:
                self.run_statement(sql)

    def run_statement(self, sql):
        if found := re.fullmatch(
            rf"CREATE (OR REPLACE )?STREAM ({NAME})\s+ON TABLE ({NAME})"
            rf"(\s+SHOW_INITIAL_ROWS = TRUE)?(?:\s+COMMENT = ({TEXT}))?",
            sql,
        ):
            assert self.is_tracked
            assert object_name(found[3]) == self.source
            if not found[1] and object_name(found[2]) in self.streams:
                raise FaultError("invalid: the stream already exists")
            comment = found[5] and parse(found[5]).name
            shown = [exp.to_table(found[2], dialect=DIALECT).name, found[3], comment]
            self.streams[object_name(found[2])] = Stream(self.rows, bool(found[4]), shown)
        elif found := re.fullmatch(
            rf"CREATE OR REPLACE TASK ({NAME})\s+(?:WAREHOUSE = {PART}|TARGET_COMPLETION_INTERVAL = '[\w ]+')"
            r"\s+WHEN SYSTEM\$STREAM_HAS_DATA\(([^\n]+)\)\nAS\n(.+)",
            sql,
            re.DOTALL,
        ):
            self.tasks[object_name(found[1])] = (object_name(parse(found[2]).name), found[3])
            self.resumed.discard(object_name(found[1]))
        elif found := re.fullmatch(rf"ALTER TASK ({NAME}) RESUME", sql):
            self.resumed.add(object_name(found[1]))
        else:
            self.execute(translate(sql))

    def run_tasks(self):
        """Runs each resumed task once if its stream has data, and says whether any did."""
        has_run = False
        for name, sql in (self.tasks[task] for task in self.resumed):
            if changes := self.streams[name].changes():
                self.store(name, self.types | METADATA, changes)
                if isinstance(parse(sql), exp.Merge) and self.execute(conflicts(sql)):
                    raise FaultError("nondeterministic: Duplicate row detected during DML action")
                self.execute(translate(sql))
                self.streams[name].consume()
                has_run = True
        return has_run

    def select(self, table, columns):
        return self.execute(f"SELECT {', '.join(map(opaque, columns))} FROM {opaque(*table)}")

    def store(self, table, types, rows):
        columns = ", ".join(f"{opaque(name)} {kind}" for name, kind in types.items())
        values = ", ".join(f"({', '.join('NULL' if cell is None else repr(cell) for cell in row)})" for row in rows)
        self.execute(
            f"CREATE OR REPLACE TABLE {table} ({columns});" + (values and f"INSERT INTO {table} VALUES {values}")
        )

    @staticmethod
    def execute(sql):
        try:
            return DATABASE.execute(sql).fetchall()
        except duckdb.Error as error:
            raise FaultError(f"invalid: {error}") from error
