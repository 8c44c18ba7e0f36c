"""Runs scripts through seeded random histories of a Fivetran table: cases on stdin, their results on stdout."""

import itertools
import json
import random
import sys
from collections import Counter

from warehouse import FaultError, Warehouse

SYSTEM_COLUMNS = {
    "soft-delete": {"deleted": "BOOLEAN", "synced": "INT"},
    "history": {"start": "INT", "end": "INT", "active": "BOOLEAN", "synced": "INT"},
    "live": {"synced": "INT"},
}
SYNCS = 6


class Table:
    """What Fivetran does to a table in each mode. A row is its key, its values and the system columns."""

    def __init__(self, case, chance):
        self.mode, self.chance = case["mode"], chance
        self.key_columns, self.value_columns = case["key"], case["values"]
        self.system = {name: case["prefix"] + name for name in SYSTEM_COLUMNS[self.mode]}
        if case["prefix"].isupper():
            self.system = {name: column.upper() for name, column in self.system.items()}
        self.types = dict.fromkeys(self.key_columns + self.value_columns, "INT")
        self.types |= {self.system[name]: kind for name, kind in SYSTEM_COLUMNS[self.mode].items()}
        # Few keys, so that changes meet on the same one. Any part may be NULL.
        parts = [None, *range(11 if len(self.key_columns) == 1 else 3)]
        self.keys = list(itertools.product(parts, repeat=len(self.key_columns)))
        self.rows, self.clock = {}, itertools.count()

    def flag(self, row_id, name):
        return dict(zip(self.types, self.rows[row_id], strict=True)).get(self.system.get(name))

    def with_key(self, key):
        return [row_id for row_id, row in self.rows.items() if row[: len(key)] == key]

    def current(self, key):
        undeleted = (row_id for row_id in self.with_key(key) if not self.flag(row_id, "deleted"))
        return next((row_id for row_id in undeleted if self.flag(row_id, "active") is not False), None)

    def write(self, row_id, own=(), **system):
        cells = dict(zip(self.types, self.rows.get(row_id, [None] * len(self.types)), strict=True))
        cells |= dict(zip(self.types, own, strict=False))
        system["synced"] = next(self.clock)
        cells |= {self.system[name]: value for name, value in system.items() if name in self.system}
        self.rows[row_id] = tuple(cells.values())

    def upsert(self, key):
        own = key + tuple(self.chance.choice([None, 1, 2, 3]) for _ in self.value_columns)
        if self.mode == "history":
            self.delete(key)
            self.write(next(self.clock), own, start=next(self.clock), active=True)
        else:
            [row_id] = self.with_key(key) or [next(self.clock)]
            self.write(row_id, own, deleted=self.chance.choice([False, False, None]))

    def delete(self, key):
        if (row_id := self.current(key)) is None:
            return
        if self.mode == "live":
            del self.rows[row_id]
        else:
            self.write(row_id, deleted=True, end=next(self.clock), active=False)

    def reinsert(self, key):
        """The row itself is deleted, and another takes its key."""
        for row_id in self.with_key(key):
            self.rows[new_id := next(self.clock)] = self.rows.pop(row_id)
            self.write(new_id)

    def rekey(self, key):
        other = self.chance.choice(self.keys)
        if not self.with_key(other):
            for row_id in self.with_key(key):
                self.write(row_id, other)

    def purge(self, key):
        for row_id in self.with_key(key):
            if row_id != self.current(key):
                del self.rows[row_id]

    def live(self, columns):
        """In history mode, every version."""
        places = [list(self.types).index(column) for column in columns]
        rows = (row for row_id, row in self.rows.items() if not self.flag(row_id, "deleted"))
        return Counter(tuple(row[place] for place in places) for row in rows)


class Log:
    """Replays an audit table, which must only grow, and whose every entry must follow from those before it."""

    def __init__(self):
        self.entries, self.rows = Counter(), {}

    def catch_up(self, entries):
        entries = Counter(entries)
        if self.entries - entries:
            raise FaultError("wrong log: entries were lost")
        by_row = {}
        for *row, change, row_id in (entries - self.entries).elements():
            by_row.setdefault(row_id, []).append((change, tuple(row)))
        for row_id, changes in by_row.items():
            held = self.rows.pop(row_id, None)
            match sorted(changes, key=lambda change: change[0]):
                case [("INSERT", after)] if held is None:
                    self.rows[row_id] = after
                case [("UPDATE_AFTER", after), ("UPDATE_BEFORE", before)] if before == held:
                    self.rows[row_id] = after
                case [("DELETE", before)] if before == held:
                    pass
                case _:
                    raise FaultError(f"wrong log: {changes} after {held}")
        self.entries = entries


def run_history(case, seed):
    """Returns how often the task ran."""
    chance = random.Random(seed)
    table, log, runs = Table(case, chance), Log(), 0
    warehouse = Warehouse(case["source"], table.types, table.rows)
    columns = [column for column in table.types if column != table.system.get("deleted")]

    def sync():
        for _ in range(chance.randrange(20)):
            getattr(table, chance.choice(case["changes"]))(chance.choice(table.keys))

    sync()
    warehouse.run_script(case.get("earlier_script", case["script"]))
    warehouse.run_script(case["script"])
    for _ in range(SYNCS):
        sync()
        if chance.random() < 0.2:
            warehouse.run_script(case["script"])
        while warehouse.run_tasks():
            runs += 1
            if case["audit"]:
                log.catch_up(warehouse.select(case["target"], [*columns, "_FIVETRAN_CHANGE", "_FIVETRAN_ROW_ID"]))
        found = Counter(log.rows.values() if case["audit"] else warehouse.select(case["target"], columns))
        if found != (wanted := table.live(columns)):
            raise FaultError(f"wrong rows: missing {list(wanted - found)}, extra {list(found - wanted)}")
    return runs


def run_case(case):
    runs = 0
    for seed in range(case["histories"]):
        try:
            runs += run_history(case, seed)
        except FaultError as fault:
            return {"fault": f"{fault} (seed {seed})"}
    return {"runs": runs}


if __name__ == "__main__":
    json.dump([run_case(case) for case in json.load(sys.stdin)], sys.stdout)
