//! What each upset does to Snowflake, the ledger and the settings.

use serde_json::Value;
use simulator::fivetran::{DATABASE, Quota};
use simulator::snowflake::{Access, Node, Role};

use super::harness::LEDGER;
use super::invariants::Verdict;
use super::runner::Runner;
use super::script::{CRM, Id, SHOP, Upset};
use super::world::schema;

const QUOTA: u64 = 20_000;
/// With less of the quota than this, no queued run begins.
const RESERVE_PERCENT: u64 = 5;

impl Runner<'_> {
    pub async fn upset(&mut self, upset: Upset) -> Verdict {
        let name = format!("upsets: {upset:?}");
        self.count(name.split('(').next().unwrap());
        match upset {
            Upset::FillAccount(room) => {
                let mut snowflake = self.harness.snowflake.state();
                snowflake.edge_cap = snowflake.quota_used() + room;
                self.invariants.is_account_full = true;
            }
            Upset::LoseGrants => self.harness.snowflake.state().role_mut().access = Access::None,
            Upset::HideSchema(id) => {
                let other = schema(if id == CRM { SHOP } else { CRM });
                let usage = [vec![DATABASE.into()], vec![DATABASE.into(), other.into()]];
                self.harness.snowflake.state().role_mut().usage = Some(usage.into());
            }
            Upset::RestoreGrants => *self.harness.snowflake.state().role_mut() = Role::default(),
            Upset::LowQuota(percent) => {
                let quota = Quota::with_remaining(QUOTA, QUOTA * percent / 100);
                self.harness.fivetran.state().quota = quota;
                self.is_quota_low = true;
                self.is_quota_spent |= percent < RESERVE_PERCENT;
            }
            Upset::DeployRules(rules) => {
                (self.world.rules, self.deployed_rules) = (Some(rules), Some(rules));
                self.harness.deploy(&self.setup, self.deployed_rules).await;
            }
            Upset::LoseRules => {
                self.harness.begin_schedule().await;
                self.deployed_rules = None;
                self.harness.deploy(&self.setup, None).await;
            }
            Upset::BackUpLedger => {
                self.harness.begin_schedule().await;
                let items = self.harness.aws.state().dynamodb.tables[LEDGER].clone();
                self.backup = (items, self.world.rules);
            }
            Upset::RestoreLedger => {
                // A restore takes longer than any POST is late.
                self.land_late_posts()?;
                let (items, recorded_rules) = self.backup.clone();
                self.world.rules = self.deployed_rules.or(recorded_rules);
                let mut aws = self.harness.aws.state();
                aws.dynamodb.tables.insert(LEDGER.into(), items);
                self.invariants.ledger_restored(&aws);
            }
            Upset::LandLatePosts => return self.land_late_posts(),
        }
        if self.world.ids().into_iter().any(|id| self.is_hidden(id)) {
            (self.was_hidden, self.invariants.may_have_unseen_edges) = (true, true);
        }
        Ok(())
    }

    pub fn is_hidden(&self, id: Id) -> bool {
        let role = self.harness.snowflake.state().role_mut().clone();
        let path = vec![DATABASE.to_owned(), schema(id).to_owned()];
        role.access == Access::None || role.usage.is_some_and(|usage| !usage.contains(&path))
    }

    pub fn land_late_posts(&mut self) -> Verdict {
        let events = std::mem::take(&mut self.harness.fault_injector.orders.lock().late_posts);
        for event in events {
            let text = |path: &str| event.pointer(path).and_then(Value::as_str).unwrap();
            let table = text("/outputs/0/name");
            if !self.exists(table) {
                continue;
            }
            self.count("late POSTs applied");
            self.trace.push(format!(
                "A late POST of {} lands",
                text("/inputs/0/namespace")
            ));
            let fields = event
                .pointer("/outputs/0/facets/columnLineage/fields")
                .and_then(Value::as_object);
            let columns: Vec<_> = fields
                .into_iter()
                .flatten()
                .map(|(target, lineage)| {
                    (
                        lineage["inputFields"][0]["field"].as_str().unwrap(),
                        target.as_str(),
                    )
                })
                .collect();
            let mut snowflake = self.harness.snowflake.state();
            snowflake.add_edge(
                Node::external(text("/inputs/0/namespace"), text("/inputs/0/name")),
                Node::table(table),
                &columns,
            );
            // No account holds more than its cap, so a full one must have had this place left.
            snowflake.edge_cap = snowflake.edge_cap.max(snowflake.quota_used());
            self.invariants.late_post_landed(&snowflake)?;
        }
        Ok(())
    }
}
