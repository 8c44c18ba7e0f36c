//! The queue and the ledger, whichever AWS holds them.

use serde_json::Value;
use simulator::Moto;
use simulator::aws::Message;
use simulator::moto::Queues;

use super::{ID, Scenario};

/// Their names on the simulator's AWS.
pub const QUEUE: &str = "work.fifo";
pub const LEDGER: &str = "ledger";

pub(super) enum Backend {
    Moto(Queues),
    StandIn,
}

impl Scenario {
    pub fn send(&self, group: &str, body: &str) {
        match &self.backend {
            Backend::Moto(queues) => Moto::shared().send(&queues.url, group, body),
            Backend::StandIn => drop(self.aws.state().queue(QUEUE).send(
                group,
                &fastrand::u64(..).to_string(),
                body,
            )),
        }
    }

    pub fn receive(&self, most: usize) -> Vec<Message> {
        match &self.backend {
            Backend::Moto(queues) => Moto::shared().receive(&queues.url, most),
            Backend::StandIn => self.aws.state().queue(QUEUE).receive_batch(most),
        }
    }

    pub fn delete(&self, message: &Message) {
        match &self.backend {
            Backend::Moto(queues) => Moto::shared().delete(&queues.url, message),
            Backend::StandIn => assert!(
                self.aws
                    .state()
                    .queue(QUEUE)
                    .delete(&message.receipt_handle)
            ),
        }
    }

    pub fn redeliver(&self, message: &Message) {
        match &self.backend {
            Backend::Moto(queues) => Moto::shared().redeliver(&queues.url, message),
            Backend::StandIn => self.aws.state().queue(QUEUE).release_in_flight(),
        }
    }

    pub fn dead_letters(&self) -> Vec<Message> {
        match &self.backend {
            Backend::Moto(queues) => Moto::shared().receive(&queues.dead_letters_url, 10),
            Backend::StandIn => self.aws.state().queue(QUEUE).dead_letters.clone(),
        }
    }

    /// In DynamoDB's JSON.
    pub fn items(&self) -> Vec<Value> {
        match &self.backend {
            Backend::Moto(_) => Moto::shared().scan(&self.settings["LEDGER_TABLE"]),
            Backend::StandIn => self
                .aws
                .state()
                .dynamodb
                .items(LEDGER)
                .cloned()
                .map(Value::Object)
                .collect(),
        }
    }

    pub fn put_item(&self, item: &Value) {
        match &self.backend {
            Backend::Moto(_) => Moto::shared().put_item(&self.settings["LEDGER_TABLE"], item),
            Backend::StandIn => self.aws.state().dynamodb.put(LEDGER, item),
        }
    }

    pub fn edge_items(&self, connection: &str) -> Vec<Value> {
        self.items()
            .into_iter()
            .filter(|item| item["pk"]["S"] == format!("edges#{connection}"))
            .collect()
    }

    /// The usual connection's records but those of removed edges, each as `<table> <state>`, sorted.
    pub fn states(&self) -> Vec<String> {
        let mut lines = self.all_states();
        lines.retain(|line| !line.ends_with(" removed"));
        lines
    }

    pub fn all_states(&self) -> Vec<String> {
        let line = |item: &Value| {
            let record = body(item);
            let state = record["state"]
                .as_str()
                .or_else(|| Some(record["state"].as_object()?.keys().next()?));
            format!(
                "{} {}",
                record["item"]["table"].as_str().unwrap(),
                state.unwrap()
            )
        };
        let mut lines: Vec<_> = self.edge_items(ID).iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Lets time pass for the usual connection's records and state, by moving each of their times back.
    pub fn age_records(&self, minutes: i64) {
        let state = self
            .items()
            .into_iter()
            .filter(|item| item["pk"]["S"] == "heads" && item["sk"]["S"] == ID);
        for mut item in self.edge_items(ID).into_iter().chain(state) {
            let mut record = body(&item);
            move_back(&mut record, jiff::SignedDuration::from_mins(minutes));
            item["body"]["S"] = record.to_string().into();
            self.put_item(&item);
        }
    }
}

fn body(item: &Value) -> Value {
    serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap()
}

fn move_back(value: &mut Value, by: jiff::SignedDuration) {
    if let Some(time) = value
        .as_str()
        .and_then(|text| text.parse::<jiff::Timestamp>().ok())
    {
        *value = (time - by).to_string().into();
    }
    value
        .as_object_mut()
        .into_iter()
        .flatten()
        .for_each(|(_, inner)| move_back(inner, by));
}
