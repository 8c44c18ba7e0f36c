//! What holds for the whole ledger: its Snowflake account, since its records say nothing about another, and the rules.

use fivetran_lineage_clients::config::Settings;
use fivetran_lineage_clients::error::{ErrorKind, Result};
use fivetran_lineage_core::{EdgeRecord, Rules};
use serde::{Deserialize, Serialize};

use super::lease::{MAX_RACES, contended};
use super::store::{Head, Stored};
use super::table::{Key, Write, new_revision};
use super::{HEADS, Ledger};

const ACCOUNT: Key = ("ledger", "account");
/// An item ends at 400 KB, and JSON may double a text.
const MAX_RULES_BYTES: usize = 180_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Binding {
    account: String,
    /// It is there once a run has had to ask Snowflake for it.
    pub locator: Option<String>,
    rules: Option<RecordedRules>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RecordedRules {
    Text(String),
    TooLarge,
}

impl Binding {
    /// Returns the rules on record if they stand in for `own`, which they do if that has no rule.
    pub fn rules_in_place_of(&self, own: &Rules) -> Result<Option<Rules>> {
        let parsed = match self.rules.as_ref().filter(|_| own.is_blank()) {
            None => return Ok(None),
            Some(RecordedRules::Text(text)) => Rules::parse(text),
            Some(RecordedRules::TooLarge) => Err("they were too large to keep".into()),
        };
        parsed.map(Some).map_err(|cause| {
            ErrorKind::Config.error(format!(
                "LINEAGE_RULES has no rule, and those that were in force cannot be read ({cause}); \
                 give them again, or drop them with `exclude.tables = []`"
            ))
        })
    }
}

impl Ledger {
    /// Refuses a ledger that has edges in another Snowflake account. It writes nothing.
    pub async fn check_account(&self) -> Result<()> {
        self.checked_binding().await.map(drop)
    }

    /// Gives settings that have no rule the rules on record, and checks the account. It writes nothing.
    pub async fn apply_rules(&self, settings: &mut Settings) -> Result<()> {
        let binding = self.checked_binding().await?.value;
        if let Some(rules) = binding.rules_in_place_of(&settings.rules)? {
            settings.rules = rules;
        }
        Ok(())
    }

    /// Binds the ledger to our account, and puts the rules on record unless they are blank. Only the first call after
    /// a reset does either, so a caller that has rules must come first.
    pub(crate) async fn bind(&self, rules: Option<&Rules>) -> Result<Binding> {
        let _turn = self.turn.lock().await;
        if let Some(binding) = self.binding.borrow().clone() {
            return Ok(binding);
        }
        self.update_binding(|binding| {
            if let Some(rules) = rules.filter(|rules| !rules.is_blank()) {
                binding.rules = Some(match rules.text.len() {
                    0..=MAX_RULES_BYTES => RecordedRules::Text(rules.text.clone()),
                    _ => RecordedRules::TooLarge,
                });
            }
        })
        .await
    }

    pub(crate) fn reset(&self) {
        self.binding.take();
    }

    pub(crate) async fn remember_locator(&self, locator: String) -> Result<()> {
        if self.bind(None).await?.locator.is_none() {
            let _turn = self.turn.lock().await;
            self.update_binding(|binding| binding.locator = Some(locator.clone()))
                .await?;
        }
        Ok(())
    }

    async fn update_binding(&self, change: impl Fn(&mut Binding)) -> Result<Binding> {
        for _ in 0..MAX_RACES {
            let found = self.checked_binding().await?;
            let mut binding = found.value.clone();
            if binding.account != self.account {
                (binding.account, binding.locator) = (self.account.clone(), None);
            }
            change(&mut binding);
            if found.is_outdated {
                self.list_every_holder().await?;
            }
            let write = Write::put(ACCOUNT, &binding)?.over(&found.revision, &new_revision());
            let is_current = binding == found.value && !found.is_outdated;
            if is_current || self.table.transact(&[write]).await? {
                self.binding.replace(Some(binding.clone()));
                return Ok(binding);
            }
        }
        Err(contended())
    }

    async fn checked_binding(&self) -> Result<Stored<Binding>> {
        let found = self.table.get::<Binding>(ACCOUNT).await?;
        let bound = &found.value.account;
        if !bound.is_empty() && *bound != self.account && self.may_have_edges().await? {
            return Err(ErrorKind::Config.error(format!(
                "the ledger {} serves the Snowflake account {bound}, not {}; correct SNOWFLAKE_ACCOUNT, \
                 or give this account a LEDGER_TABLE of its own",
                self.table.name, self.account
            )));
        }
        Ok(found)
    }

    /// A mistyped account leaves records too, but only of edges that no Snowflake has been seen to accept.
    async fn may_have_edges(&self) -> Result<bool> {
        for (owner, head) in self.table.query::<Head>(HEADS).await? {
            let may_be_there = |record: &EdgeRecord| {
                record.is_in_budget()
                    && (head.value.lease.is_some() || record.has_resolved() || record.is_given_up())
            };
            if self.records(&owner).await?.values().any(may_be_there) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
