//! What each upset does to Snowflake, the ledger and the settings.

use serde_json::Value;
use simulator::snowflake::{Access, Node, ObjectName, Role};

use super::harness::LEDGER;
use super::invariants::Verdict;
use super::runner::Runner;
use super::script::Upset;

impl Runner<'_> {
    pub async fn upset(&mut self, upset: Upset) -> Verdict {
        self.count(format!("upsets: {upset:?}"));
        match upset {
            Upset::FillAccount(room) => {
                let mut snowflake = self.harness.snowflake.state();
                snowflake.edge_cap = snowflake.quota_used() + room;
                self.invariants.is_account_full = true;
            }
            Upset::LoseGrants => {
                self.harness.snowflake.state().role_mut().access = Access::None;
                self.invariants.was_blind = true;
            }
            Upset::RestoreGrants => {
                self.harness.snowflake.state().role_mut().access = Role::default().access
            }
            Upset::RollBack => self.roll_back(),
            Upset::LandLatePosts => return self.land_late_posts(),
        }
        Ok(())
    }

    fn roll_back(&mut self) {
        let mut aws = self.harness.aws.state();
        let items = aws.dynamodb.tables.get_mut(LEDGER).unwrap();
        items.retain(|(partition, sort_key), _| {
            !partition.starts_with("holders#") && sort_key != "total"
        });
        for (_, item) in items
            .iter_mut()
            .filter(|((partition, _), _)| partition == "heads")
        {
            let mut body: Value =
                serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap();
            body.as_object_mut().unwrap().remove("counted");
            body["head"].as_object_mut().unwrap().remove("summary");
            item["body"]["S"] = body.to_string().into();
        }
    }

    pub fn land_late_posts(&mut self) -> Verdict {
        let events = std::mem::take(&mut self.harness.fault_injector.orders.lock().late_posts);
        for event in events {
            let text = |path: &str| event.pointer(path).and_then(Value::as_str).unwrap();
            let table = text("/outputs/0/name");
            if !self
                .harness
                .snowflake
                .state()
                .exists(&ObjectName::parse(table))
            {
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
            self.invariants.has_late_edges = true;
            self.invariants.snowflake_written(&snowflake, "nobody")?;
        }
        Ok(())
    }
}
