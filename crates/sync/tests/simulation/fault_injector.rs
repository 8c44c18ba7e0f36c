//! Stands before the three stand-ins: it deals each request its fault, and says when the request is settled.
//!
//! A run is polled only until a request is applied or discarded. So the invariants are checked between any two requests
//! that depend on each other, and the order of two runs' requests is the history's choice and not the machine's.

use std::collections::BTreeMap;

use simulator::{Call, Fault, Reply, Server, Shared, aws};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::script::{Among, Mishap, Trouble, Vendor};

#[derive(Clone, Debug)]
pub struct Request {
    pub vendor: Vendor,
    pub action: String,
    pub is_write: bool,
    pub mishap: Option<Mishap>,
    pub is_applied: bool,
}

#[derive(Default)]
pub struct Orders {
    /// Of the run whose turn it is. It counts down.
    pub trouble: Option<Trouble>,
    /// DynamoDB acknowledges a write that holds this text, and discards it.
    pub loses: Option<&'static str>,
    /// The run has crashed with requests in flight. Nothing that it sends from now on arrives.
    pub is_dead: bool,
    /// These are the events of the POSTs that Snowflake will apply late.
    pub late_posts: Vec<serde_json::Value>,
    /// The key is the call's address.
    being_applied: BTreeMap<usize, Request>,
}

pub struct FaultInjector {
    pub orders: Shared<Orders>,
    pub settled: UnboundedReceiver<Request>,
}

impl FaultInjector {
    pub fn before(fivetran: &Server, snowflake: &Server, aws: &simulator::Aws) -> Self {
        let (sender, settled) = unbounded_channel();
        let keeper = Keeper {
            orders: Shared::default(),
            settled: sender,
            aws: aws.shared(),
        };
        for (server, vendor) in [
            (fivetran, Vendor::Fivetran),
            (snowflake, Vendor::Snowflake),
            (aws, Vendor::DynamoDb),
        ] {
            let (before, after) = (keeper.clone(), keeper.clone());
            server.record_calls(false);
            server.set_fault(move |call| before.admit(vendor, call));
            server.set_observer(move |call, _| after.applied(call));
        }
        Self {
            orders: keeper.orders,
            settled,
        }
    }
}

#[derive(Clone)]
struct Keeper {
    orders: Shared<Orders>,
    settled: UnboundedSender<Request>,
    aws: Shared<aws::State>,
}

impl Keeper {
    fn admit(&self, vendor: Vendor, call: &Call) -> Option<Fault> {
        // Reads of one table's columns go several at once, so they pass unseen.
        if call.is("GET", "/columns") {
            return None;
        }
        let (action, is_write) = describe(vendor, call);
        let mut orders = self.orders.lock();
        if orders.is_dead {
            return Some(Fault::DropBefore);
        }
        let kinds = [
            Some(Among::All),
            Some(Among::CallsTo(vendor)),
            is_write.then_some(Among::Writes),
            (action == "POST").then_some(Among::Posts),
        ];
        let trouble = orders
            .trouble
            .as_mut()
            .filter(|trouble| kinds.contains(&Some(trouble.among)))
            .and_then(strike);
        let is_lost = vendor == Vendor::DynamoDb
            && is_write
            && orders.loses.is_some_and(|text| call.text().contains(text));
        let mishap = trouble.map(|trouble| trouble.mishap);
        let is_applied = !is_lost && trouble.is_none_or(|trouble| trouble.is_applied);
        self.aws.lock().dynamodb.throttled_transactions =
            usize::from(mishap == Some(Mishap::Cancelled));

        orders.is_dead = mishap == Some(Mishap::Crash);
        if mishap == Some(Mishap::Late) {
            orders.late_posts.push(call.json());
        }
        let request = Request {
            vendor,
            action,
            is_write,
            mishap,
            is_applied,
        };
        if is_applied {
            orders
                .being_applied
                .insert(std::ptr::from_ref(call).addr(), request);
        } else {
            self.settled.send(request).ok();
        }
        if is_lost {
            return Some(Fault::Reply(Reply::bytes(
                200,
                "application/x-amz-json-1.0",
                "{}",
            )));
        }
        fault(mishap?, vendor, is_applied)
    }

    fn applied(&self, call: &Call) {
        if let Some(request) = self
            .orders
            .lock()
            .being_applied
            .remove(&std::ptr::from_ref(call).addr())
        {
            self.settled.send(request).ok();
        }
    }
}

fn describe(vendor: Vendor, call: &Call) -> (String, bool) {
    match vendor {
        Vendor::Fivetran => (call.path.clone(), false),
        Vendor::Snowflake if call.path.ends_with(":get") => ("read back".into(), false),
        Vendor::Snowflake => (call.method.clone(), true),
        Vendor::DynamoDb => {
            let action = aws::action(call).unwrap_or_default();
            let is_write = !matches!(action.as_str(), "GetItem" | "Query");
            (action, is_write)
        }
    }
}

/// Counts a request, and gives the trouble if it is this one's.
fn strike(trouble: &mut Trouble) -> Option<Trouble> {
    if let Some(skip) = trouble.skip.checked_sub(1) {
        trouble.skip = skip;
        return None;
    }
    trouble.times = trouble.times.checked_sub(1)?;
    Some(*trouble)
}

fn fault(mishap: Mishap, vendor: Vendor, is_applied: bool) -> Option<Fault> {
    let answer = |reply| {
        if is_applied {
            Fault::ReplyAfter(reply)
        } else {
            Fault::Reply(reply)
        }
    };
    Some(match mishap {
        Mishap::Interruption | Mishap::Sleep | Mishap::Cancelled => return None,
        Mishap::Status(429) if vendor == Vendor::DynamoDb => answer(aws::refusal(
            400,
            "ProvisionedThroughputExceededException",
            "Slow down",
        )),
        Mishap::Status(status) => answer(Reply::empty(status)),
        Mishap::Late => Fault::status(504),
        Mishap::FalseSuccess(0) => Fault::Reply(Reply::html(200)),
        Mishap::FalseSuccess(1) => Fault::Reply(Reply::bytes(200, "text/plain", "OK")),
        Mishap::FalseSuccess(2) => {
            Fault::Reply(simulator::snowflake::refusal(200, "390100", "Not now"))
        }
        Mishap::FalseSuccess(_) => Fault::status(202),
        Mishap::LongPause => Fault::rate_limited(900),
        Mishap::Crash | Mishap::Hangup if is_applied => Fault::DropAfter,
        Mishap::Crash | Mishap::Hangup => Fault::DropBefore,
        Mishap::Timeout if is_applied => Fault::StallAfter,
        Mishap::Timeout => Fault::StallBefore,
    })
}
