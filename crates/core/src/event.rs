//! OpenLineage run events: one for each edge, because Snowflake refuses a whole event for one unknown table.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{ColumnEdge, Dataset, DesiredEdge, Digest, Edge, Owner, Transformation};

const PRODUCER: &str = concat!("pkg:cargo/fivetran-lineage@", env!("CARGO_PKG_VERSION"));
const RUN_EVENT: &str = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent";
const PROCESSING_ENGINE: &str = "https://openlineage.io/spec/facets/1-1-1/ProcessingEngineRunFacet.json#/$defs/ProcessingEngineRunFacet";
const DATASET_TYPE: &str = "https://openlineage.io/spec/facets/1-0-1/DatasetTypeDatasetFacet.json#/$defs/DatasetTypeDatasetFacet";
const COLUMN_LINEAGE: &str = "https://openlineage.io/spec/facets/1-2-0/ColumnLineageDatasetFacet.json#/$defs/ColumnLineageDatasetFacet";

/// The webhook behind a run or, without one, the run's start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trigger {
    pub created: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sync_id: Option<String>,
}

/// What the events of one run have in common.
pub struct Events<'a> {
    owner: &'a Owner,
    trigger: &'a Trigger,
    time: String,
    job_namespace: &'a str,
    run_facets: Value,
}

impl<'a> Events<'a> {
    /// Without a `job_namespace`, the jobs are in the owner's usual one.
    pub fn new(owner: &'a Owner, trigger: &'a Trigger, job_namespace: Option<&'a str>) -> Self {
        let (usual_namespace, engine) = match owner {
            Owner::Connection(_) => ("fivetran", "fivetran"),
            Owner::App(namespace) => (namespace.as_str(), "nextjs"),
        };
        // DataHub refuses an unknown producer's event without this facet. We do not know the engine's version,
        // but the spec demands one, and Data.Rentgen takes only a number.
        let run_facets = json!({"processing_engine": {
            "_producer": PRODUCER,
            "_schemaURL": PROCESSING_ENGINE,
            "name": engine,
            "version": "0",
            "openlineageAdapterVersion": env!("CARGO_PKG_VERSION"),
        }});
        Self {
            owner,
            trigger,
            time: format!("{:.3}", trigger.created),
            job_namespace: job_namespace.unwrap_or(usual_namespace),
            run_facets,
        }
    }

    pub fn of(&self, desired: &DesiredEdge, columns: &[ColumnEdge]) -> Value {
        let Edge { source, target } = &desired.edge;
        let mut output = dataset(target);
        if !columns.is_empty() {
            output["facets"]["columnLineage"] = column_lineage(source, columns);
        }
        let mut event = json!({
            "eventType": "COMPLETE",
            "eventTime": self.time,
            "producer": PRODUCER,
            "schemaURL": RUN_EVENT,
            "run": {"runId": self.run_id(desired), "facets": self.run_facets},
            "job": {"namespace": self.job_namespace, "name": desired.job},
        });
        // `json!` would copy these, and the output may have thousands of columns.
        event["inputs"] = Value::Array(vec![dataset(source)]);
        event["outputs"] = Value::Array(vec![output]);
        event
    }

    /// The id is derived, so that a redelivery repeats it. It is version 7, since some consumers take no other.
    fn run_id(&self, desired: &DesiredEdge) -> Uuid {
        let sync_id = self.trigger.sync_id.as_deref().unwrap_or_default();
        let Digest(digest) = Digest::of([
            &self.time,
            sync_id,
            self.owner.key(),
            &desired.item.schema,
            &desired.item.table,
        ]);
        let bits: [u8; 10] = std::array::from_fn(|place| digest[place]);
        let milliseconds = u64::try_from(self.trigger.created.as_millisecond()).unwrap_or(0);
        uuid::Builder::from_unix_timestamp_millis(milliseconds, &bits).into_uuid()
    }
}

pub fn has_columns(event: &Value) -> bool {
    event.pointer("/outputs/0/facets/columnLineage").is_some()
}

fn dataset(node: &Dataset) -> Value {
    let mut dataset = json!({"namespace": node.namespace, "name": node.name});
    if let Some(kind) = &node.kind {
        dataset["facets"]["datasetType"] =
            json!({"_producer": PRODUCER, "_schemaURL": DATASET_TYPE, "datasetType": kind});
    }
    dataset
}

fn column_lineage(source: &Dataset, columns: &[ColumnEdge]) -> Value {
    let mut fields: BTreeMap<&str, BTreeMap<&str, Vec<Value>>> = BTreeMap::new();
    for column in columns {
        let subtype = if column.how == Transformation::Copied {
            "IDENTITY"
        } else {
            "TRANSFORMATION"
        };
        let masking = column.how == Transformation::Hashed;
        fields
            .entry(&column.target)
            .or_default()
            .entry("inputFields")
            .or_default()
            .push(json!({
                "namespace": source.namespace,
                "name": source.name,
                "field": column.source,
                "transformations": [{"type": "DIRECT", "subtype": subtype, "masking": masking}],
            }));
    }
    json!({"_producer": PRODUCER, "_schemaURL": COLUMN_LINEAGE, "fields": fields})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Columns, SourceKey};

    fn desired(schema: &str, table: &str) -> DesiredEdge {
        let node = |namespace: &str, name: &str| Dataset {
            namespace: namespace.into(),
            name: name.into(),
            kind: None,
        };
        let source = Dataset {
            kind: Some("TABLE".into()),
            ..node("postgres://db.example.com:5432", "shop.public.users")
        };
        DesiredEdge {
            item: SourceKey {
                schema: schema.into(),
                table: table.into(),
            },
            job: "shop_shop_public_users".into(),
            edge: Edge {
                source,
                target: node("snowflake://NORTH-DATA", "RAW.SHOP_PUBLIC.USERS"),
            },
            columns: Columns::Off,
        }
    }

    #[test]
    fn an_event_is_exactly_as_expected() {
        let trigger = Trigger {
            created: "2026-05-04T05:02:01+02:00".parse().unwrap(),
            sync_id: Some("s1".into()),
        };
        let column = |source: &str, target: &str, how| ColumnEdge {
            source: source.into(),
            target: target.into(),
            how,
        };
        let columns = [
            column("Email", "EMAIL", Transformation::Hashed),
            column("id", "ID", Transformation::Copied),
        ];
        let owner = Owner::from_key("c1");
        let events = Events::new(&owner, &trigger, None);
        let desired = desired("public", "users");
        let expected =
            include_str!("expected_event.json").replace("VERSION", env!("CARGO_PKG_VERSION"));
        assert_eq!(
            events.of(&desired, &columns),
            serde_json::from_str::<Value>(&expected).unwrap()
        );
    }

    #[test]
    fn run_ids_are_version_7_and_equal_only_when_all_their_parts_are() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut by_id, mut by_parts) = (BTreeMap::new(), BTreeMap::new());
        for _ in 0..20_000 {
            // With so few letters, repeats are common, and so are parts that only concatenate alike.
            let texts: [String; 4] = std::array::from_fn(|_| {
                (0..random.usize(1..3))
                    .map(|_| if random.bool() { 'a' } else { '.' })
                    .collect()
            });
            let milliseconds = 1_777_000_000_000 + random.i64(0..3);
            let trigger = Trigger {
                created: Timestamp::from_millisecond(milliseconds).unwrap(),
                sync_id: Some(texts[0].clone()),
            };
            let id = Events::new(&Owner::from_key(&texts[1]), &trigger, None)
                .run_id(&desired(&texts[2], &texts[3]));
            assert_eq!(
                (id.get_version_num(), id.get_variant()),
                (7, uuid::Variant::RFC4122)
            );
            assert_eq!(id.as_u128() >> 80, milliseconds as u128);
            let parts = (milliseconds, texts);
            assert_eq!(*by_parts.entry(parts.clone()).or_insert(id), id);
            assert_eq!(*by_id.entry(id).or_insert(parts.clone()), parts);
        }
    }
}
