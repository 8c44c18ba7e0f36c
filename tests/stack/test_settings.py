"""The variables that the template sets are those that the code reads, and each parameter reaches its own."""

import re

import names
from cloudformation import deploy
from conftest import SECURITY

ABOUT_THE_STACK = {
    "Mode",
    "AlarmEmail",
    "LogRetentionDays",
    "SubnetIds",
    "SecurityGroupIds",
    "ExistingLedger",
    *SECURITY,
}
NEEDS_A_LEDGER = {"RefreshAfter", "Prune"}
FIVETRAN_AND_SNOWFLAKE_SECRETS = re.compile(r"API_KEY|API_SECRET|WEBHOOK_SECRET$|TOKEN|PRIVATE_KEY")


def variable_of(parameter):
    return {"ConnectorIds": "CONNECTOR_ID"}.get(parameter) or re.sub(r"(?<=.)(?=[A-Z])", "_", parameter).upper()


def test_every_variable_is_one_that_the_code_reads(stack):
    for function in stack.functions().values():
        variables = function["Environment"]["Variables"].keys()
        assert variables - names.settings() == set()
        assert not [name for name in variables if name.startswith(("AWS_", "_"))], "Lambda sets these itself"


def test_no_variable_holds_a_credential(stack):
    for function in stack.functions().values():
        assert not list(filter(FIVETRAN_AND_SNOWFLAKE_SECRETS.search, function["Environment"]["Variables"]))


def test_behind_a_queue_the_webhook_knows_nothing_of_the_vendors(queued):
    variables = queued["WebhookFunction"]["Environment"]["Variables"].keys()
    assert variables == {"WEBHOOK_SECRET_ID", "QUEUE_URL", "CONNECTOR_ID", "LINEAGE_RULES"}


def test_inline_has_no_queue_and_no_ledger(inline):
    assert not {"QUEUE_URL", "LEDGER_TABLE"} & inline.variables("WebhookFunction").keys()


def test_each_parameter_reaches_the_publisher_under_its_own_name(customised):
    unused = ABOUT_THE_STACK | (set() if customised.queued else NEEDS_A_LEDGER)
    wanted = {variable_of(name): value for name, value in customised.parameters.items() if name not in unused}
    variables = customised.variables(customised.publisher)
    assert {name: variables.get(name) for name in wanted} == wanted


def test_both_functions_filter_alike(queued):
    webhook, worker = queued.variables("WebhookFunction"), queued.variables("WorkerFunction")
    for name in ["CONNECTOR_ID", "LINEAGE_RULES", "QUEUE_URL"]:
        assert webhook.get(name) == worker.get(name)


def test_the_defaults_are_the_documented_ones():
    variables = deploy().variables("WorkerFunction")
    assert {name: value for name, value in variables.items() if not value.startswith("<")} == {
        "SNOWFLAKE_ACCOUNT": "ACME-PROD",
        "LINEAGE_RULES": "rules.toml",
        "CONCURRENCY": "16",
        "REFRESH_AFTER": "24h",
        "PRUNE": "true",
        "COLUMN_LINEAGE": "false",
        "EDGE_BUDGET": "18000",
        "COLUMN_EDGE_BUDGET": "10000",
    }
