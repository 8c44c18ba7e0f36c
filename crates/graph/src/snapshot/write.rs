//! Writes a snapshot, with one line for each entry.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::{Activity, FORMAT, History};
use crate::{Connection, Graph};

/// `is_included` says which connections' tables were loaded.
pub fn write(
    graph: &Graph,
    is_included: impl Fn(&Connection) -> bool,
    out: impl Write,
) -> io::Result<()> {
    let activity = graph.objects.iter().filter_map(|(id, object)| {
        let is_active = object.loaded_at.is_some() || !object.reads.is_empty();
        let activity = || Activity {
            loaded_at: object.loaded_at,
            reads: object.reads.clone(),
        };
        is_active.then(|| (id, activity()))
    });
    let history = graph.period.map(|period| History {
        days: period.days,
        first_record_at: period.first_record_at,
    });
    let (included, omitted): (Vec<_>, Vec<_>) =
        graph.connections.iter().partition(|it| is_included(it));
    let tables = included.into_iter().flat_map(|connection| {
        (connection.tables.iter()).map(
            |table| json!({"columns": table.columns, "connection": connection.id, "table": table}),
        )
    });

    let mut file = Lines(out);
    file.0.write_all(b"{\n")?;
    file.map("activity", activity)?;
    file.list("connections", &graph.connections)?;
    file.value("format", FORMAT)?;
    file.list("gaps", &graph.gaps)?;
    file.value("history", history)?;
    file.list("notes", &graph.notes)?;
    file.map("objects", &graph.objects)?;
    file.list("omitted", omitted.iter().map(|connection| &connection.id))?;
    file.list("tables", tables)?;
    writeln!(file.0, "\"taken_at\": \"{}\"\n}}", graph.taken_at)?;
    file.0.flush()
}

/// Writes the members of the outer object.
struct Lines<W>(W);

impl<W: Write> Lines<W> {
    fn value(&mut self, key: &str, value: impl Serialize) -> io::Result<()> {
        writeln!(self.0, "\"{key}\": {},", sorted(value)?)
    }

    fn list(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = impl Serialize>,
    ) -> io::Result<()> {
        self.entries(key, ['[', ']'], items.into_iter().map(sorted))
    }

    fn map<'k>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = (&'k String, impl Serialize)>,
    ) -> io::Result<()> {
        let entry = |(name, value)| Ok(format!("{}: {}", sorted(name)?, sorted(value)?));
        self.entries(key, ['{', '}'], items.into_iter().map(entry))
    }

    fn entries(
        &mut self,
        key: &str,
        [open, close]: [char; 2],
        lines: impl Iterator<Item = io::Result<String>>,
    ) -> io::Result<()> {
        write!(self.0, "\"{key}\": {open}")?;
        for (place, line) in lines.enumerate() {
            let comma = if place == 0 { "" } else { "," };
            write!(self.0, "{comma}\n  {}", line?)?;
        }
        writeln!(self.0, "\n{close},")
    }
}

fn sorted(value: impl Serialize) -> io::Result<String> {
    let mut value = serde_json::to_value(value)?;
    value.sort_all_objects();
    Ok(value.to_string())
}
