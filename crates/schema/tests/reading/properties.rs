//! Random histories of a small database, with a model that knows what became of each table and column.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use fivetran_lineage_schema::Dialect::{self, MySql, Postgres, SqlServer};
use fivetran_lineage_schema::{Change, ChangeKind, compare_schemas, read_migrations};

use crate::file;

const NAMES: [&str; 6] = ["a", "b", "c", "key", "type", "model"];
/// A type in SQL, Rails, Prisma and Snowflake.
const TYPES: [[&str; 4]; 4] = [
    ["int", "integer", "Int", "NUMBER"],
    ["bigint", "bigint", "BigInt", "NUMBER"],
    ["varchar(9)", "string", "String", "TEXT"],
    ["date", "date", "DateTime @db.Date", "DATE"],
];

/// A table or a column keeps its identity through a rename, and one that is made anew has another.
#[derive(Clone)]
struct Table {
    identity: u64,
    name: &'static str,
    columns: Vec<Column>,
}

#[derive(Clone)]
struct Column {
    identity: u64,
    name: &'static str,
    types: [&'static str; 4],
}

fn new_column(rng: &mut Rng, name: &'static str) -> Column {
    Column {
        identity: rng.u64(..),
        name,
        types: rng.choice(TYPES).unwrap(),
    }
}

fn new_table(rng: &mut Rng, name: &'static str) -> Table {
    Table {
        identity: rng.u64(..),
        name,
        columns: NAMES[..3]
            .iter()
            .map(|name| new_column(rng, name))
            .collect(),
    }
}

fn free_name(rng: &mut Rng, taken: Vec<&str>) -> Option<&'static str> {
    rng.choice(Vec::from_iter(
        NAMES.into_iter().filter(|name| !taken.contains(name)),
    ))
}

fn quote(dialect: Dialect, name: &str) -> String {
    match dialect {
        Postgres => format!("\"{name}\""),
        MySql => format!("`{name}`"),
        SqlServer => format!("[{name}]"),
    }
}

fn create(dialect: Dialect, table: &Table) -> String {
    let column = |column: &Column| format!("{} {}", quote(dialect, column.name), column.types[0]);
    let columns: Vec<String> = table.columns.iter().map(column).collect();
    format!(
        "CREATE TABLE {} ({});\n",
        quote(dialect, table.name),
        columns.join(", ")
    )
}

/// Changes the model, and returns the statement that does the same.
fn step(rng: &mut Rng, dialect: Dialect, tables: &mut Vec<Table>) -> Option<String> {
    let quote = |name| quote(dialect, name);
    let table_name = free_name(rng, tables.iter().map(|table| table.name).collect());
    let (count, index) = (tables.len(), rng.usize(..tables.len()));
    let table = &mut tables[index];
    let column_name = free_name(
        rng,
        table.columns.iter().map(|column| column.name).collect(),
    );
    let position = rng.usize(..table.columns.len());
    let (name, column) = (table.name, table.columns[position].name);
    let alter = format!("ALTER TABLE {}", quote(name));
    Some(match rng.u8(..7) {
        0 if count > 1 => format!("DROP TABLE {};\n", quote(tables.remove(index).name)),
        1 => {
            tables.push(new_table(rng, table_name?));
            create(dialect, tables.last()?)
        }
        2 => {
            table.name = table_name?;
            match dialect {
                SqlServer => format!("EXEC sp_rename '{name}', '{}';\n", table.name),
                _ => format!("{alter} RENAME TO {};\n", quote(table.name)),
            }
        }
        3 if table.columns.len() > 1 => format!(
            "{alter} DROP COLUMN {};\n",
            quote(table.columns.remove(position).name)
        ),
        4 => {
            table.columns.push(new_column(rng, column_name?));
            format!(
                "{alter} ADD {} {};\n",
                quote(column_name?),
                table.columns.last()?.types[0]
            )
        }
        5 => {
            table.columns[position].name = column_name?;
            match dialect {
                SqlServer => format!(
                    "EXEC sp_rename '{name}.{column}', '{}', 'COLUMN';\n",
                    column_name?
                ),
                _ => format!(
                    "{alter} RENAME COLUMN {} TO {};\n",
                    quote(column),
                    quote(column_name?)
                ),
            }
        }
        _ => {
            let types = rng.choice(TYPES)?;
            table.columns[position].types = types;
            match dialect {
                Postgres => format!("{alter} ALTER {} TYPE {};\n", quote(column), types[0]),
                MySql => format!("{alter} MODIFY {} {};\n", quote(column), types[0]),
                SqlServer => format!("{alter} ALTER COLUMN {} {};\n", quote(column), types[0]),
            }
        }
    })
}

fn history(seed: u64, dialect: Dialect) -> (Vec<Table>, Vec<Table>, Vec<String>) {
    let rng = &mut Rng::with_seed(seed);
    let before: Vec<Table> = NAMES[..3].iter().map(|name| new_table(rng, name)).collect();
    let mut after = before.clone();
    let statements = (0..rng.usize(1..14))
        .filter_map(|_| step(rng, dialect, &mut after))
        .collect();
    (before, after, statements)
}

/// Names what is gone or has another kind of type. A schema file cannot show identities.
fn broken(before: &[Table], after: &[Table], by_identity: bool) -> BTreeSet<String> {
    let mut broken = BTreeSet::new();
    for old in before {
        let Some(new) = after
            .iter()
            .find(|new| new.name == old.name && (!by_identity || new.identity == old.identity))
        else {
            broken.insert(old.name.to_owned());
            continue;
        };
        for column in &old.columns {
            let is_kept = |new: &Column| {
                new.name == column.name
                    && new.types[3] == column.types[3]
                    && (!by_identity || new.identity == column.identity)
            };
            if !new.columns.iter().any(is_kept) {
                broken.insert(format!("{}.{}", old.name, column.name));
            }
        }
    }
    broken
}

/// Judges as the gate does where all that existed before is loaded and used. A broken table hides its columns.
fn reported(before: &[Table], changes: &[Change]) -> BTreeSet<String> {
    let name = |change: &Change| {
        assert!(!matches!(change.kind, ChangeKind::Unclear(_)), "{change:?}");
        let subject = change.subject.as_ref()?;
        let table = before
            .iter()
            .find(|table| subject.table.as_deref() == Some(table.name))?;
        let column = table
            .columns
            .iter()
            .find(|column| subject.column.as_deref() == Some(column.name));
        let breaks = match &change.kind {
            ChangeKind::Added | ChangeKind::Copied { .. } => false,
            ChangeKind::Retyped { to } => to.changes_kind(column?.types[3]) != Some(false),
            _ => subject.column.is_none() || column.is_some(),
        };
        breaks.then(|| subject.to_string())
    };
    let names: BTreeSet<String> = changes.iter().filter_map(name).collect();
    let is_hidden = |name: &String| {
        name.split_once('.')
            .is_some_and(|(table, _)| names.contains(table))
    };
    names
        .iter()
        .filter(|name| !is_hidden(name))
        .cloned()
        .collect()
}

fn rails(tables: &[Table]) -> String {
    let mut text = String::from("ActiveRecord::Schema[7.2].define(version: 1) do\n");
    for table in tables {
        writeln!(
            text,
            "  create_table \"{}\", force: :cascade do |t|",
            table.name
        )
        .unwrap();
        for column in &table.columns {
            writeln!(
                text,
                "    t.{} \"{}\", null: false",
                column.types[1], column.name
            )
            .unwrap();
        }
        text.push_str("  end\n");
    }
    text + "end\n"
}

fn prisma(tables: &[Table]) -> String {
    let mut text = String::new();
    for (number, table) in tables.iter().enumerate() {
        writeln!(text, "model M{number} {{").unwrap();
        for (number, column) in table.columns.iter().enumerate() {
            writeln!(
                text,
                "  f{number} {} @map(\"{}\")",
                column.types[2], column.name
            )
            .unwrap();
        }
        writeln!(text, "  @@map(\"{}\")\n}}", table.name).unwrap();
    }
    text
}

#[test]
fn migrations_report_exactly_what_is_broken_in_the_end() {
    for (seed, dialect) in (0..900).zip([Postgres, MySql, SqlServer].into_iter().cycle()) {
        let (before, after, statements) = history(seed, dialect);
        let texts: Vec<String> = statements.chunks(3).map(<[String]>::concat).collect();
        let files: Vec<_> = texts.iter().map(|text| file(text)).collect();
        let changes = read_migrations(dialect, None, &files).unwrap().changes;
        assert_eq!(
            reported(&before, &changes),
            broken(&before, &after, true),
            "seed {seed}:\n{}",
            texts.concat()
        );
    }
}

#[test]
fn every_kind_of_schema_file_reports_exactly_what_is_broken() {
    for (seed, dialect) in (0..200).zip([Postgres, MySql].into_iter().cycle()) {
        let (before, after, _) = history(seed, dialect);
        let dump = |tables: &[Table]| {
            tables
                .iter()
                .map(|table| create(dialect, table))
                .collect::<String>()
        };
        for write in [&dump as &dyn Fn(&[Table]) -> String, &rails, &prisma] {
            let (old, new) = (write(&before), write(&after));
            let changes = compare_schemas(dialect, file(&old), file(&new))
                .unwrap()
                .changes;
            assert_eq!(
                reported(&before, &changes),
                broken(&before, &after, false),
                "seed {seed}:\n{old}\n{new}"
            );
        }
    }
}

#[test]
fn a_schema_file_that_is_cut_short_never_passes() {
    for seed in 0..100 {
        let (tables, ..) = history(seed, Postgres);
        let dump: String = tables.iter().map(|table| create(Postgres, table)).collect();
        for text in [dump, rails(&tables), prisma(&tables)] {
            let last_column = text
                .rfind("\"c\"")
                .filter(|_| !text.starts_with("model"))
                .or(text.rfind("f2"))
                .unwrap();
            let cut = &text[..Rng::with_seed(seed).usize(..last_column)];
            assert!(
                !compare_schemas(Postgres, file(&text), file(cut))
                    .unwrap()
                    .changes
                    .is_empty(),
                "{cut}"
            );
        }
    }
}
