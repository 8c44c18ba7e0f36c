"""The shape of the stack: its numbers, its secrets, what it keeps, and the names that the command relies on."""

import pytest

from cloudformation import RefusedError, deploy

DAY = 24 * 3600


def test_the_default_is_queued():
    assert deploy().functions().keys() == {"WebhookFunction", "WorkerFunction"}


def test_inline_is_one_function_with_no_queue_or_schedule(inline):
    assert inline.functions().keys() == {"WebhookFunction"}
    assert inline["WebhookFunction"]["Timeout"] == 29
    for kind in ["SQS::Queue", "Events::Rule", "Lambda::EventSourceMapping"]:
        assert not inline.of_type(kind)


def test_the_handlers_and_their_limits(queued):
    webhook, worker = queued["WebhookFunction"], queued["WorkerFunction"]
    assert webhook["Handler"] != "worker"
    assert webhook["Timeout"] == 10
    assert (worker["Handler"], worker["Timeout"], worker["MemorySize"]) == ("worker", 300, 512)


def test_functions_run_on_al2023_and_reserve_no_concurrency(stack):
    for function in stack.functions().values():
        assert (function["Runtime"], function["Architectures"]) == ("provided.al2023", ["x86_64"])
        assert "ReservedConcurrentExecutions" not in function


def test_logs_expire_and_keep_the_lines_as_written(stack):
    for function in stack.functions().values():
        logging = function["LoggingConfig"]
        assert logging.get("LogFormat", "Text") == "Text"
        group = stack[stack.target(logging["LogGroup"]).name]
        assert group["RetentionInDays"] == stack.parameters["LogRetentionDays"]


def test_the_api_has_one_throttled_route_to_the_webhook(stack):
    paths = stack.only("ApiGatewayV2::Api")["Body"]["paths"]
    assert {path: list(methods) for path, methods in paths.items()} == {"/webhook": ["post"]}
    assert "<WebhookFunction.Arn>" in paths["/webhook"]["post"]["x-amazon-apigateway-integration"]["uri"]
    stage = stack.only("ApiGatewayV2::Stage")
    assert stage["StageName"] == "$default", "any other stage would be part of WebhookUrl"
    limits = stage["DefaultRouteSettings"]
    assert 0 < limits["ThrottlingRateLimit"] <= limits["ThrottlingBurstLimit"]
    assert stack.outputs["WebhookUrl"] == "https://<Api>.execute-api.us-east-1.amazonaws.com/webhook"


def test_the_queue_feeds_five_workers_one_message_at_a_time(queued):
    mapping = queued.only("Lambda::EventSourceMapping")
    assert (mapping["EventSourceArn"], mapping["FunctionName"]) == ("<Queue.Arn>", "<WorkerFunction>")
    assert mapping["BatchSize"] == 1
    assert mapping["ScalingConfig"] == {"MaximumConcurrency": 5}
    # Without this, a message that the worker reports as failed is deleted.
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_a_message_gets_one_wait_and_five_failures_then_fourteen_days_as_a_dead_letter(queued):
    queue = queued["Queue"]
    assert queue["VisibilityTimeout"] == 1800
    assert queue["RedrivePolicy"] == {"deadLetterTargetArn": "<DeadLetterQueue.Arn>", "maxReceiveCount": 6}
    assert queue["MessageRetentionPeriod"] > 6 * 11 * 3600, "each receive may be put off for 11 hours"
    assert queued["DeadLetterQueue"]["MessageRetentionPeriod"] == 14 * DAY
    for each in queued.of_type("SQS::Queue").values():
        assert each["FifoQueue"]
        assert each["SqsManagedSseEnabled"] != ("KmsMasterKeyId" in each), "SQS takes one kind of encryption"


def test_the_schedule_sends_the_standard_event_every_six_hours(queued):
    rule = queued.only("Events::Rule")
    assert rule["ScheduleExpression"] == "rate(6 hours)"
    (target,) = rule["Targets"]
    assert target.keys() == {"Arn", "Id"}, "an Input would replace the Scheduled Event"
    assert target["Arn"] == "<WorkerFunction.Arn>"


def test_the_ledger_outlives_the_stack():
    ledger = deploy().resources["Ledger"]
    assert ledger["DeletionPolicy"] == "RetainExceptOnCreate", "a creation that is rolled back must leave no table"
    assert ledger["UpdateReplacePolicy"] == "Retain"
    table = ledger["Properties"]
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    assert table["SSESpecification"]["SSEEnabled"]
    assert {key["AttributeName"]: key["KeyType"] for key in table["KeySchema"]} == {"pk": "HASH", "sk": "RANGE"}
    assert {each["AttributeType"] for each in table["AttributeDefinitions"]} == {"S"}
    assert not {"GlobalSecondaryIndexes", "LocalSecondaryIndexes", "TimeToLiveSpecification"} & table.keys()


def test_going_inline_and_back_keeps_the_ledger():
    assert deploy(Mode="inline").resources["Ledger"] == deploy(Mode="queued").resources["Ledger"]


def test_several_connections_need_no_database_parameter(mode):
    stack = deploy(Mode=mode, ConnectorIds="this,that")
    assert stack.variables(stack.publisher)["CONNECTOR_ID"] == "this,that"


def test_an_existing_ledger_takes_the_place_of_a_new_one():
    stack = deploy(ExistingLedger="restored")
    assert not stack.of_type("DynamoDB::Table")
    assert stack.variables("WorkerFunction")["LEDGER_TABLE"] == stack.outputs["LedgerTable"] == "restored"


def test_the_webhook_secret_is_generated_and_the_credentials_are_left_empty(stack):
    # Another value here, through a parameter or in a release, would overwrite the secret of a deployed stack.
    values = {
        name: {key: value for key, value in secret.items() if key not in {"Description", "KmsKeyId"}}
        for name, secret in stack.of_type("SecretsManager::Secret").items()
    }
    assert values["WebhookSecret"] == {"GenerateSecretString": {"PasswordLength": 48, "ExcludePunctuation": True}}
    assert values.get("CredentialsSecret", {}) == {}


def test_only_the_publisher_joins_the_subnets(stack):
    subnets, groups = stack.parameters["SubnetIds"], stack.parameters["SecurityGroupIds"]
    wanted = {"SubnetIds": subnets.split(","), "SecurityGroupIds": groups.split(",")}
    joined = {name: function["VpcConfig"] for name, function in stack.functions().items() if "VpcConfig" in function}
    assert joined == ({stack.publisher: wanted} if subnets else {})


def test_the_outputs_name_what_the_publisher_uses(stack):
    variables = stack.variables(stack.publisher)
    wanted = {
        "WebhookSecretId": stack.variables("WebhookFunction")["WEBHOOK_SECRET_ID"],
        "CredentialsSecretId": variables["CREDENTIALS_SECRET_ID"],
        "PublisherFunction": f"<{stack.publisher}>",
        "PublisherRoleArn": stack[stack.publisher]["Role"],
        "AlarmTopic": stack.parameters["ExistingAlarmTopic"] or "<AlarmTopic>",
    }
    if stack.queued:
        wanted |= {
            "QueueUrl": variables["QUEUE_URL"],
            "DeadLetterQueueUrl": "<DeadLetterQueue>",
            "LedgerTable": variables["LEDGER_TABLE"],
        }
    assert stack.outputs.keys() == wanted.keys() | {"WebhookUrl", "Dashboard"}
    assert {name: stack.outputs[name] for name in wanted} == wanted


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"SnowflakeAccount": ""}, "SnowflakeAccount"),
        ({"SnowflakeUrl": "http://acme.example.com"}, "SnowflakeUrl"),
        ({"RefreshAfter": "24"}, "RefreshAfter"),
        ({"Concurrency": 0}, "Concurrency"),
        ({"Concurrency": 129}, "Concurrency"),
        ({"KmsKeyArn": "arn:aws:kms:us-east-1:111122223333:alias/ours"}, "KmsKeyArn"),
        ({"ExistingCredentialsSecret": "data/lineage"}, "ExistingCredentialsSecret"),
        ({"SubnetIds": "subnet-0a1b2c3d"}, "needs SecurityGroupIds"),
        ({"SecurityGroupIds": "sg-0a1b2c3d"}, "needs SubnetIds"),
        ({"SourceDbHost": "db.example.com"}, "ConnectorIds"),
        ({"SourceDbName": "shop"}, "ConnectorIds"),
        ({"SnowflakeDatabase": "RAW"}, r"under \[groups.ID\]"),
        ({"SnowflakeDatabase": "RAW", "ConnectorIds": "this,that"}, "under-groups-ID"),
        ({"SnowflakeDatabase": "RAW", "ConnectorIds": "this,that", "Mode": "inline"}, "under-groups-ID"),
    ],
)
def test_parameters_that_could_not_work_are_refused_before_anything_is_made(parameters, cause):
    with pytest.raises(RefusedError, match=cause):
        deploy(**parameters)
