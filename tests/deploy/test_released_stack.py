"""The upgrade of a stack that has the last release's template, and a ledger and messages that this release wrote.

No old binary is built. The old stack holds today's code, but its worker gets no message until the upgrade is over.
"""

import json
import shutil

import pytest

from account import DIST, ROOT, STACK, readme_steps

RELEASED = ROOT / "tests/fixtures/b9353ff"
STORED = json.loads((RELEASED / "sample_company.json").read_text())
UPGRADED_EDGES = [
    "mysql://depot.acme.example:3306 inventory.products -> RAW.DEPOT_INVENTORY.PRODUCTS",
    "mysql://depot.acme.example:3306 inventory.shipments -> RAW.DEPOT_INVENTORY.SHIPMENTS",
    "postgres://sampledb.acme.example:5432 sampledb.public.orders -> RAW.STORE_PUBLIC.ORDERS",
    "postgres://sampledb.acme.example:5432 sampledb.public.users -> RAW.STORE_PUBLIC.USERS",
    "salesforce://crm.velvet_orchard salesforce.Account -> RAW.CRM.ACCOUNT",
    "salesforce://crm.velvet_orchard salesforce.Opportunity -> RAW.CRM.OPPORTUNITY",
]


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(DIST, tmp_path / "release")


def switch_the_worker(account, *, on):
    functions = account.client("lambda")
    (mapping,) = functions.list_event_source_mappings()["EventSourceMappings"]
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=on)


def ledger(account):
    items = account.client("dynamodb").scan(TableName=account.outputs()["LedgerTable"])["Items"]
    return sorted(items, key=lambda item: (item["pk"]["S"], item["sk"]["S"]))


def test_a_stack_of_the_last_release_is_set_up(account, release):
    template = (RELEASED / "template.yaml").read_text()
    (release / "template.yaml").write_text(template.replace("run-sam-build-first", "lambda.zip"))
    account.run("sam deploy --parameter-overrides SnowflakeAccount=ACME-PROD AlarmEmail=data@example.com", cwd=release)
    assert account.parameters()["NamingVersion"] == "1"
    switch_the_worker(account, on=False)
    account.follow_the_readme(step for step in readme_steps()[2] if not {"sync", "doctor"} & set(step.split()))

    outputs = account.outputs()
    for item in STORED["ledger"]:
        account.client("dynamodb").put_item(TableName=outputs["LedgerTable"], Item=item)
    for number, body in enumerate(STORED["messages"]):
        ids = {"MessageGroupId": json.loads(body)["connection"], "MessageDeduplicationId": str(number)}
        account.client("sqs").send_message(QueueUrl=outputs["QueueUrl"], MessageBody=body, **ids)
    # The table stays in Snowflake after it has gone from Fivetran.
    account.vendors.ask({"sync": ["refunds"]})
    account.vendors.ask({"sync": []})
    for edge in STORED["edges"]:
        account.vendors.ask({"add_edge": edge["source"] | edge["target"]})
    assert len(account.vendors.ask("edges")) == 7


def test_the_new_command_previews_the_upgrade_and_writes_nothing(account):
    preview = account.command("plan")
    assert "salesforce://crm.velvet_orchard" in preview
    assert "REFUNDS" in preview
    assert ledger(account) == STORED["ledger"]


def test_the_deployment_keeps_the_outputs_and_the_other_parameters(account, release):
    outputs, parameters = account.outputs(), account.parameters()
    account.run(f"./fivetran-lineage --stack {STACK} setup rules lambda.zip && sam deploy", cwd=release)
    assert account.stack()["StackStatus"] == "UPDATE_COMPLETE"
    assert account.outputs() == outputs
    assert account.parameters() | {"NamingVersion": "1"} == parameters


def test_the_old_messages_rename_and_remove_the_old_edges(account):
    switch_the_worker(account, on=True)
    account.wait_until(account.is_idle)
    assert sorted(account.vendors.ask("edges")) == UPGRADED_EDGES, account.logs()
    assert {item["format"]["N"] for item in ledger(account) if item["pk"]["S"].startswith("edges#")} == {"2"}
    for command in ["status", "verify", "doctor"]:
        account.command(command)


def test_the_webhook_that_was_set_up_before_still_adds_an_edge(account):
    account.sync_and_wait("returns")
    assert account.source_of("returns"), account.logs()


def test_one_database_for_several_connections_does_not_deploy(account, release):
    overrides = "SnowflakeDatabase=DEV ConnectorIds=amber_thistle,gentle_compass"
    assert "under-groups-ID" in account.run(f"sam deploy --parameter-overrides {overrides}", cwd=release, fails=True)
    worker = account.client("lambda").get_function_configuration(FunctionName=account.outputs()["PublisherFunction"])
    assert worker["Environment"]["Variables"]["SNOWFLAKE_DATABASE"] == ""
