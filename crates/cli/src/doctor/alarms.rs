//! Whether the stack's alarms reach anybody.

use aws_sdk_sns::Client;
use fivetran_lineage_clients::aws::sdk_error;

use super::check::Check;
use super::report::DoctorReport;
use crate::Context;
use crate::output::text::counted;

/// SNS gives this in place of a subscription's ARN.
const PENDING: &str = "PendingConfirmation";

/// It reports only counts, since an endpoint may be a person's address or a URL with a token.
pub async fn check(context: &Context, report: &mut DoctorReport) {
    let Some(topic) = context
        .stack
        .as_ref()
        .and_then(|it| it.output("AlarmTopic"))
    else {
        return;
    };
    let client = Client::new(context.aws.config().await);
    let request = client.list_subscriptions_by_topic().topic_arn(topic);
    let listed = request.into_paginator().items().send().try_collect().await;
    let subscriptions = match listed {
        Ok(subscriptions) => subscriptions,
        Err(error) => {
            let is_gone = error
                .as_service_error()
                .is_some_and(|it| it.is_not_found_exception());
            let error = sdk_error(&format!("list the subscriptions of {topic}"), error);
            if is_gone {
                report.fail(
                    Check::Alarms,
                    error,
                    "deploy with an ExistingAlarmTopic that exists",
                );
            } else {
                report.skip(Check::Alarms, error).remedy(
                    "check that your AWS credentials have sns:ListSubscriptionsByTopic on it",
                );
            }
            return;
        }
    };
    let states = || subscriptions.iter().filter_map(|it| it.subscription_arn());
    match states().filter(|state| state.starts_with("arn:")).count() {
        0 if states().any(|state| state == PENDING) => report.fail(
            Check::Alarms,
            format!("the alarms reach nobody, as no subscription to {topic} is confirmed"),
            "follow the link in the mail from AWS Notifications",
        ),
        0 => report.fail(
            Check::Alarms,
            format!("the alarms reach nobody, as {topic} has no subscription"),
            "deploy with AlarmEmail=ADDRESS, or subscribe to that topic yourself",
        ),
        confirmed => report.pass(
            Check::Alarms,
            format!(
                "{topic} has {}",
                counted(confirmed, "confirmed subscription")
            ),
        ),
    };
}
