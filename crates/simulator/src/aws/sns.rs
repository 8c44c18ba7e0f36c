//! A topic's subscriptions, one to a page.

use super::{State, xml};
use crate::server::{Answer, Call};

#[derive(Clone, Copy, Debug)]
pub enum Subscription {
    Confirmed,
    Pending,
    Deleted,
}

pub(super) fn list_subscriptions(state: &State, call: &Call) -> Answer {
    let topic = call.form_field("TopicArn").unwrap_or_default();
    let subscriptions = state
        .topics
        .get(&topic)
        .ok_or_else(|| xml::refusal(404, "NotFound", "Topic does not exist"))?;
    let token = call.form_field("NextToken");
    let place: usize = token.and_then(|token| token.parse().ok()).unwrap_or(0);
    let member = subscriptions.get(place).map(|subscription| {
        let arn = match subscription {
            Subscription::Confirmed => &format!("{topic}:{place}"),
            Subscription::Pending => "PendingConfirmation",
            Subscription::Deleted => "Deleted",
        };
        xml::fields(&[
            ("SubscriptionArn", arn),
            ("Protocol", "email"),
            ("Endpoint", "data@example.com"),
        ])
    });
    let mut page = xml::list("Subscriptions", member);
    if place + 1 < subscriptions.len() {
        page += &xml::element("NextToken", &(place + 1).to_string());
    }
    Ok(xml::result("ListSubscriptionsByTopic", &page))
}
