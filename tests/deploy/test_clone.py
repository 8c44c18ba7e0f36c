"""A stack's life, from the README's first deployment out of a clone to its deletion."""

import json
import shutil

from account import ROOT, STACK, readme_steps

SOURCE = "postgres://sampledb.acme.example:5432"
RENAMED = "postgres://store.acme.example:5432"
CALLS = json.loads((ROOT / "tests/stack/aws_calls.json").read_text())


def secrets(account):
    ids = [account.outputs()[name] for name in ["WebhookSecretId", "CredentialsSecretId"]]
    return [account.client("secretsmanager").get_secret_value(SecretId=each)["SecretString"] for each in ids]


def test_a_deployment_with_no_build_stops(account):
    shutil.rmtree(ROOT / ".aws-sam", ignore_errors=True)
    said = account.run("sam deploy --parameter-overrides SnowflakeAccount=ACME-PROD", fails=True)
    assert "run-sam-build-first" in said
    assert STACK not in account.stack_names()


def test_the_build_refuses_bad_rules_with_their_line(account):
    rules = account.write("typo.toml", "[exclude]\nschemas = []\ntabels = ['tmp_*']\n")
    said = account.run(f"make deploy RULES={rules} PARAMETERS=SnowflakeAccount=ACME-PROD", fails=True)
    assert "line 3" in said
    assert "tabels" in said
    assert STACK not in account.stack_names()


def test_the_readmes_steps_put_the_present_tables_into_snowflake(account):
    install, deploy, setup = readme_steps()
    assert install == "cargo install --locked --path .", "the command in dist/ stands for this step"
    account.run(deploy)
    account.follow_the_readme(setup)
    assert len(account.vendors.ask("edges")) == 6


def test_a_signed_webhook_adds_an_edge(account):
    account.sync_and_wait("refunds")
    assert account.source_of("refunds") == f"{SOURCE} sampledb.public.refunds", account.logs()
    checks = json.loads(account.command("doctor --format json"))["checks"]
    assert [check for check in checks if check["status"] not in {"ok", "note"}] == []


def test_a_table_that_is_gone_loses_its_edge(account):
    account.sync_and_wait()
    assert account.source_of("refunds") is None, account.logs()
    assert len(account.vendors.ask("edges")) == 6


def test_a_deleted_connection_loses_its_edges(account):
    account.deliver(account.vendors.ask("delete_crm"))
    account.wait_until(account.is_idle)
    assert [edge for edge in account.vendors.ask("edges") if "RAW.CRM." in edge] == [], account.logs()
    assert len(account.vendors.ask("edges")) == 4


def test_a_rate_limit_puts_the_message_off(account):
    account.vendors.ask({"rate_limit": 11})
    account.sync_and_wait("returns")
    assert "sqs:ChangeMessageVisibility" in account.calls_of("WorkerFunction")
    assert account.source_of("returns")


def test_the_schedule_catches_a_lost_webhook(account):
    account.vendors.ask({"sync": ["returns", "gifts"]})
    event = (ROOT / "events/worker-schedule.json").read_bytes()
    account.client("lambda").invoke(FunctionName=account.outputs()["PublisherFunction"], Payload=event)
    account.wait_until(account.is_idle)
    assert account.source_of("gifts"), account.logs()


def test_a_second_deployment_keeps_the_parameters_the_secrets_and_the_ledger(account):
    parameters = account.parameters()
    before = account.outputs(), secrets(account)
    rules = account.write("my rules.toml", f"\ufeff[connections.store]\r\nnamespace = '{RENAMED}'\r\n")
    account.run(f"make deploy RULES='{rules}' PARAMETERS=AlarmEmail=data@example.com")
    assert account.parameters() == parameters | {"AlarmEmail": "data@example.com"}
    assert (account.outputs(), secrets(account)) == before
    account.sync_and_wait("returns", "gifts")
    # Only the old ledger knows of the edge that this one replaces.
    assert account.source_of("orders") == f"{RENAMED} sampledb.public.orders", account.logs()


def test_a_deployment_that_brings_no_rules_keeps_those_on_record(account):
    account.run("sam build && sam deploy")
    account.sync_and_wait("returns", "gifts", "samples")
    assert account.source_of("samples") == f"{RENAMED} sampledb.public.samples", account.logs()
    account.run(f"make deploy RULES='{account.folder}/my rules.toml'")


def test_make_deploy_stops_at_a_mistyped_parameter(account):
    assert "no parameter AlarmMail" in account.run("make deploy RULES=keep PARAMETERS=AlarmMail=", fails=True)


def test_inline_with_the_same_rules_and_a_parameter_cleared(account):
    account.run("make deploy PARAMETERS='Mode=inline AlarmEmail='")
    assert account.parameters()["AlarmEmail"] == ""
    account.sync("returns", "gifts", "coupons")
    assert account.source_of("coupons") == f"{RENAMED} sampledb.public.coupons", account.logs()


def test_back_to_the_queue_with_the_old_ledger_and_no_rules(account):
    (ledger,) = account.tables()
    account.run("make deploy RULES=none PARAMETERS=Mode=queued")
    assert account.tables() == [ledger]
    account.sync_and_wait("returns", "gifts")
    assert account.source_of("orders") == f"{SOURCE} sampledb.public.orders", account.logs()


def test_the_functions_make_exactly_the_calls_that_their_policies_are_held_to(account):
    # The simulator refuses MiniStack's identity token, so this goes only as far as asking for one.
    account.run("make deploy PARAMETERS=SnowflakeAuth=workload-identity")
    account.sync("returns", "gifts", "vouchers")
    account.wait_until(lambda: "sts:GetWebIdentityToken" in account.calls_of("WorkerFunction"))
    assert {function: sorted(account.calls_of(function)) for function in CALLS} == CALLS


def test_deleting_the_stack_leaves_the_ledger(account):
    ledger = account.outputs()["LedgerTable"]
    account.run("sam delete --no-prompts --region us-east-1")
    assert STACK not in account.stack_names()
    assert account.client("lambda").list_functions()["Functions"] == []
    assert account.tables() == [ledger]
