//! Finding connections by id or by name.

use std::collections::BTreeMap;

use fivetran_lineage_clients::Catalog;
use fivetran_lineage_core::fivetran::Connection;
use fivetran_lineage_core::{ConnectionState, Owner};
use fivetran_lineage_sync::ledger::Ledger;
use tracing::Level;

use super::{Context, Result, output, spelling};

pub const NONE_CHOSEN: &str = "There is no connection to work on: the API key sees none that CONNECTOR_ID and LINEAGE_RULES admit.\n";

#[derive(clap::Args)]
pub struct Named {
    /// By id or by name [default: all]
    #[arg(value_name = "CONNECTION")]
    pub connections: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chosen {
    pub id: String,
    pub name: String,
}

#[derive(Default)]
pub struct Choice {
    pub connections: Vec<Chosen>,
    /// A name matched no connection, or several. That has been said; the others are still worked on.
    pub has_failures: bool,
    /// All that Fivetran listed, chosen or not. The list is empty if Fivetran was not asked.
    pub listed: Vec<Connection>,
}

impl Named {
    /// Chooses among those that Fivetran or the ledger knows, as the schedule would.
    pub async fn choose(
        &self,
        catalog: &Catalog,
        ledger: Option<&Ledger>,
        context: &Context,
    ) -> Result<Choice> {
        let Catalog {
            settings, fivetran, ..
        } = catalog;
        let mut known = match ledger {
            Some(ledger) => names(&ledger.states().await?),
            None => BTreeMap::new(),
        };
        known.retain(|owner, _| Owner::from_key(owner).connection_id().is_some());
        let all_listed = fivetran.connections(&context.deadline()).await?;
        for listed in &all_listed {
            let is_admitted =
                settings.admits(&listed.id, Some(&listed.name), Some(&listed.group_id));
            if is_admitted || !self.connections.is_empty() || known.contains_key(&listed.id) {
                known.insert(listed.id.clone(), listed.name.clone());
            }
        }
        known.retain(|id, _| settings.serves(id));
        let within = if settings.connection_ids.is_empty() {
            ""
        } else {
            " within CONNECTOR_ID"
        };
        Ok(Choice {
            listed: all_listed,
            ..self.among(&known, &format!("that the API key sees{within}"))
        })
    }

    /// Chooses among those in the ledger, apps too. It needs no vendor.
    pub fn choose_recorded(&self, states: &BTreeMap<String, ConnectionState>) -> Choice {
        self.among(&names(states), "in the ledger")
    }

    fn among(&self, known: &BTreeMap<String, String>, place: &str) -> Choice {
        let mut all: Vec<Chosen> = known
            .iter()
            .map(|(id, name)| Chosen {
                id: id.clone(),
                name: name.clone(),
            })
            .collect();
        all.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        if self.connections.is_empty() {
            return Choice {
                connections: all,
                ..Choice::default()
            };
        }
        let mut choice = Choice::default();
        for typed in &self.connections {
            match find(&all, typed.trim(), place) {
                Ok(found) if choice.connections.contains(found) => {}
                Ok(found) => choice.connections.push(found.clone()),
                Err(cause) => {
                    output::log_to_stderr(Level::ERROR, &cause);
                    choice.has_failures = true;
                }
            }
        }
        choice
    }
}

fn names(states: &BTreeMap<String, ConnectionState>) -> BTreeMap<String, String> {
    states
        .iter()
        .map(|(owner, state)| (owner.clone(), state.name.clone()))
        .collect()
}

pub fn find<'a>(
    all: &'a [Chosen],
    typed: &str,
    place: &str,
) -> std::result::Result<&'a Chosen, String> {
    let by_name: Vec<&Chosen> = all
        .iter()
        .filter(|known| !typed.is_empty() && known.name.eq_ignore_ascii_case(typed))
        .collect();
    match (
        all.iter().find(|known| known.id == typed),
        by_name.as_slice(),
    ) {
        (Some(found), _) | (None, &[found]) => Ok(found),
        (None, []) => {
            let names = all.iter().flat_map(|known| [&*known.id, &*known.name]);
            let remedy = match spelling::closest(typed, names) {
                Some(name) => format!("did you mean {name:?}?"),
                None => "`plan --summary` lists them all".into(),
            };
            Err(format!(
                "no connection {place} has the id or name {typed:?}; {remedy}"
            ))
        }
        (None, several) => {
            let ids: Vec<&str> = several.iter().map(|known| known.id.as_str()).collect();
            Err(format!(
                "several connections are called {typed:?}; give one of the ids {}",
                ids.join(", ")
            ))
        }
    }
}

/// Returns `name (id)`, or the id alone.
pub fn title(id: &str, name: &str) -> String {
    if name.is_empty() || name == id {
        id.to_owned()
    } else {
        format!("{name} ({id})")
    }
}
