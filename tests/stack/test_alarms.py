"""Alarms and the dashboard watch metrics that exist, and the runbook explains each alarm."""

import json
import re

import names
from cloudformation import ROOT, deploy

HOUR = 3600
OURS = "FivetranLineage"
# Namespace: its metrics that we use, their one dimension, and the resource type and attribute that give its value.
AWS_METRICS = {
    "AWS/ApiGateway": ({"4xx", "5xx"}, "ApiId", "AWS::ApiGatewayV2::Api", None),
    "AWS/Lambda": ({"Errors"}, "FunctionName", "AWS::Lambda::Function", None),
    "AWS/SQS": (
        {"ApproximateAgeOfOldestMessage", "ApproximateNumberOfMessagesVisible"},
        "QueueName",
        "AWS::SQS::Queue",
        "QueueName",
    ),
}
ABOUT_REQUESTS = {"WebhooksAccepted", "SignaturesRefused"}
NEED_A_LEDGER = {"EdgesRemoved", "RemovalsHeld", "RemovalsRefused", "BudgetUsedPercent", "RunsOverdue"}
RUNBOOK = (ROOT / "docs/runbook.md").read_text()


def alarms(stack):
    return {each["AlarmName"].removeprefix("lineage-"): each for each in stack.of_type("CloudWatch::Alarm").values()}


def alarm_metrics(stack):
    for alarm in alarms(stack).values():
        (dimension,) = alarm["Dimensions"]
        yield alarm["Namespace"], alarm["MetricName"], dimension["Name"], dimension["Value"]


def dashboard_metrics(stack):
    for widget in json.loads(stack["Dashboard"]["DashboardBody"])["widgets"]:
        for row in widget["properties"]["metrics"]:
            yield tuple(cell for cell in row if isinstance(cell, str))


def emitted(stack, function):
    """Only the webhook sees requests, only the publisher makes runs, and inline there is no ledger."""
    metrics = set(ABOUT_REQUESTS) if function == "WebhookFunction" else set()
    if function == stack.publisher:
        metrics |= names.metrics() - ABOUT_REQUESTS - (set() if stack.queued else NEED_A_LEDGER)
    return metrics


def test_every_watched_metric_is_really_emitted(stack):
    for namespace, metric, dimension, value in [*alarm_metrics(stack), *dashboard_metrics(stack)]:
        target = stack.target(value)
        if namespace == OURS:
            assert (dimension, target.attribute) == ("FunctionName", None)
            assert metric in emitted(stack, target.name)
        else:
            metrics, *shape = AWS_METRICS[namespace]
            assert metric in metrics
            assert [dimension, target.type, target.attribute] == shape


def test_the_code_writes_that_namespace_and_dimension():
    (directive,) = names.metric_line()["_aws"]["CloudWatchMetrics"]
    assert (directive["Namespace"], directive["Dimensions"]) == (OURS, [["FunctionName"]])


def test_the_dashboard_shows_every_metric_that_we_pay_for():
    shown = {metric for namespace, metric, *_ in dashboard_metrics(deploy()) if namespace == OURS}
    assert shown == names.metrics()


def test_every_way_to_fail_has_an_alarm(queued):
    assert {(metric, queued.target(value).name) for _, metric, _, value in alarm_metrics(queued)} == {
        ("ApproximateAgeOfOldestMessage", "Queue"),
        ("ApproximateNumberOfMessagesVisible", "DeadLetterQueue"),
        ("4xx", "Api"),
        ("5xx", "Api"),
        *((metric, "WebhookFunction") for metric in ["Errors", *ABOUT_REQUESTS]),
        *((metric, "WorkerFunction") for metric in ["Errors", "CredentialsRefused", "TablesUnresolved"]),
        *(
            (metric, "WorkerFunction")
            for metric in ["RemovalsHeld", "RemovalsRefused", "RunsOverdue", "ItemsUnreadable"]
        ),
        *((metric, "WorkerFunction") for metric in ["BudgetUsedPercent", "EdgesOverBudget"]),
    }


def test_every_alarm_tells_the_one_topic_when_it_starts_and_ends(stack):
    for alarm in alarms(stack).values():
        assert alarm["AlarmActions"] == alarm["OKActions"] == [stack.outputs["AlarmTopic"]]
    address = stack.parameters["AlarmEmail"]
    subscribed = [(each["TopicArn"], each["Endpoint"]) for each in stack.of_type("SNS::Subscription").values()]
    assert subscribed == ([(stack.outputs["AlarmTopic"], address)] if address else [])


def test_no_data_raises_only_the_silence_alarm(stack):
    # Counts of zero are not emitted.
    for name, alarm in alarms(stack).items():
        assert alarm["TreatMissingData"] == ("breaching" if name == "silence" else "notBreaching")


def test_a_daily_connection_is_not_silence():
    alarm = alarms(deploy())["silence"]
    assert (alarm["ComparisonOperator"], alarm["Threshold"]) == ("LessThanThreshold", 1)
    assert alarm["Period"] * alarm.get("DatapointsToAlarm", alarm["EvaluationPeriods"]) > 24 * HOUR


def test_what_the_worker_finds_stays_raised_until_its_next_run(queued):
    hours = int(re.fullmatch(r"rate\((\d+) hours\)", queued.only("Events::Rule")["ScheduleExpression"])[1])
    of_the_worker = [each for each in alarms(queued).values() if each["Dimensions"][0]["Value"] == "<WorkerFunction>"]
    assert of_the_worker
    for alarm in of_the_worker:
        assert alarm["DatapointsToAlarm"] == 1
        assert alarm["Period"] * alarm["EvaluationPeriods"] > hours * HOUR


def test_windows_are_within_what_cloudwatch_evaluates(stack):
    for alarm in alarms(stack).values():
        assert alarm["Period"] * alarm["EvaluationPeriods"] <= (7 * 24 if alarm["Period"] >= HOUR else 24) * HOUR


def test_the_runbook_has_a_section_for_each_alarm_and_for_no_other():
    chapter = re.search(r"^## Alarms\n(.*?)^## ", RUNBOOK, re.DOTALL | re.MULTILINE)[1]
    every_alarm = alarms(deploy(Mode="queued")) | alarms(deploy(Mode="inline"))
    assert sorted(re.findall(r"^### (.+)", chapter, re.MULTILINE)) == sorted(every_alarm)
    for name, alarm in every_alarm.items():
        assert alarm["AlarmDescription"].endswith(f"docs/runbook.md#{name}")


def test_the_estimate_prices_as_many_alarms_and_metrics_as_there_are():
    estimate = (ROOT / "docs/deploying.md").read_text()
    assert f" {len(alarms(deploy()))} alarms" in estimate
    assert f" {len(names.metrics())} metrics" in estimate


def test_the_runbooks_queries_use_only_fields_that_are_logged():
    queries = " ".join(re.findall(r"^```\n(filter .*?)```", RUNBOOK, re.DOTALL | re.MULTILINE))
    without_our_own_words = re.sub(r'"[^"]*"|/.*/|@\w+|\bas \w+|\bsort \w+', "", queries)
    syntax = {"and", "by", "count", "desc", "fields", "filter", "in", "latest", "like", "or", "sort", "stats"}
    used = set(re.findall(r"\b[a-z][a-zA-Z_]*\b", without_our_own_words)) - syntax
    access_log = json.loads(deploy().only("ApiGatewayV2::Stage")["AccessLogSettings"]["Format"])
    assert {"connection", "reason", "sourceIp"} <= used
    assert used - names.log_fields() - access_log.keys() == set()
