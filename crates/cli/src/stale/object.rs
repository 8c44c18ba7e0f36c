//! `stale NAME`: finding the object, and printing what is behind it.

use std::collections::BTreeSet;

use fivetran_lineage_core::identifier::{self, quote};
use fivetran_lineage_graph::questions::freshness::{Feed, Freshness, Landing, Verdict};
use fivetran_lineage_graph::{Graph, ObjectId};

use super::when;
use crate::answer::{Page, word};
use crate::output::text::abridged;
use crate::{CliError, Result, spelling};

const MAX_ROWS: usize = 30;
const MAX_LINES: usize = 5;

/// The last parts of an object's name, or all three, as an id has them.
#[derive(Clone)]
pub struct TypedName {
    name: String,
    is_full: bool,
}

impl TypedName {
    pub fn parse(typed: &str) -> std::result::Result<Self, String> {
        let parts = identifier::split(typed)?;
        if parts.len() > 3 {
            return Err("give a table or a view, as DATABASE.SCHEMA.TABLE, and no column".into());
        }
        Ok(Self {
            name: Vec::from_iter(parts.iter().map(|part| quote(part))).join("."),
            is_full: parts.len() == 3,
        })
    }

    pub fn find(&self, graph: &Graph) -> Result<ObjectId> {
        if self.is_full {
            return Ok(self.name.clone());
        }
        let ending = format!(".{}", self.name);
        match Vec::from_iter(existing(graph).filter(|id| id.ends_with(&ending))).as_slice() {
            [id] => Ok((*id).into()),
            [] => Err(self.unknown(graph)),
            several => Err(CliError::Misuse(format!(
                "several objects are called {}; give one of {}",
                self.name,
                abridged(several).join(", ")
            ))),
        }
    }

    /// Only after the walk is it known whether Snowflake has a name that its lagging catalog lacks.
    pub fn check_known(&self, graph: &Graph, id: &str) -> Result<()> {
        match graph.objects.get(id) {
            Some(object) if object.created_at.is_some() || !object.is_missing => Ok(()),
            // The gaps say why nothing is known.
            None if !graph.is_from_snapshot => Ok(()),
            _ => Err(self.unknown(graph)),
        }
    }

    fn unknown(&self, graph: &Graph) -> CliError {
        let place = match graph.is_from_snapshot {
            true => "in the snapshot, which has only what Fivetran feeds",
            false => "that the role can see",
        };
        let parts = self.name.split('.').count();
        let endings = existing(graph).map(|id| match id.rmatch_indices('.').nth(parts - 1) {
            Some((dot, _)) => &id[dot + 1..],
            None => id,
        });
        let remedy = match spelling::closest(&self.name, endings) {
            Some(name) => format!("did you mean {name}?"),
            None => "give it as DATABASE.SCHEMA.TABLE".into(),
        };
        CliError::Failure(format!(
            "there is no table or view {} {place}; {remedy}",
            self.name
        ))
    }
}

fn existing(graph: &Graph) -> impl Iterator<Item = &str> {
    let objects = graph.objects.iter();
    objects.filter_map(|(id, object)| object.created_at.map(|_| id.as_str()))
}

pub fn write(page: &mut Page, graph: &Graph, found: &Freshness) {
    let stale = found.tables.iter().filter(|table| table.is_stale());
    let all = found.tables.len();
    let verdict = match found.verdict {
        Verdict::Stale => format!(
            "is stale, through {} of its {all} landing tables",
            stale.clone().count()
        ),
        Verdict::Fresh if graph.is_from_snapshot => {
            "had only fresh landing tables when the snapshot was taken".into()
        }
        Verdict::Fresh => "has only fresh landing tables".into(),
        Verdict::Unknown => "may be stale".into(),
    };
    page.heading(&found.name, &verdict);
    let row = |table: &Landing| {
        [
            table.target_table.clone(),
            table.connection.unwrap_or_default().into(),
            word(table.state),
            table
                .last_sync
                .map_or("unknown".into(), |at| when(graph, at)),
        ]
    };
    let most = if page.lists_all { all } else { MAX_ROWS };
    if all > 0 {
        let header = ["TABLE", "CONNECTION", "STATE", "LAST SYNC"];
        page.table(header, found.tables.iter().take(most).map(row));
    }
    if all > most {
        page.sentence(&format!("`--all` shows the other {}.", all - most));
    }
    page.blank_line();
    let causes = stale.filter(|table| !table.causes.is_empty()).map(|table| {
        let subject = match table.state {
            Feed::Frozen => table.target_table,
            Feed::Connection(_) => table.connection.unwrap_or_default(),
        };
        format!("{subject}: {}", table.causes.join("; "))
    });
    page.list("Cause", BTreeSet::from_iter(causes), MAX_LINES);
    page.list("Built", found.last_built.map(|at| when(graph, at)), 1);
    let others = found.other_tables.iter();
    let others = others.map(|table| format!("{table} is not loaded by Fivetran"));
    page.list("Unjudged", others, MAX_LINES);
}
