"""Runs MiniStack with its differences from AWS mended, and appends each of IAM's decisions to the file $DECISIONS."""

import json
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl

from ministack import app
from ministack.core import iam_actions, iam_evaluator
from ministack.core.responses import get_account_id
from ministack.services import apigateway, lambda_svc
from ministack.services.cloudformation import changesets, handlers, provisioners, stacks

API_HANDLERS = provisioners._RESOURCE_HANDLERS["AWS::ApiGatewayV2::Api"]
create_api = API_HANDLERS["create"]
resolve_outputs = stacks._resolve_stack_outputs
evaluate_conditions = stacks._evaluate_conditions
function_environment = lambda_svc._provided_worker_env
condition_keys = iam_actions.request_tag_context
enforce = iam_evaluator.enforce


def create_api_with_routes(logical_id, properties, stack_name):
    """MiniStack ignores the OpenAPI body in which SAM declares the routes."""
    api, attributes = create_api(logical_id, properties, stack_name)
    for path, methods in properties["Body"]["paths"].items():
        for method, operation in methods.items():
            declared = operation["x-amazon-apigateway-integration"]
            integration = {"integrationUri": declared["uri"], "payloadFormatVersion": declared["payloadFormatVersion"]}
            created = json.loads(apigateway._create_integration(api, integration)[2])
            route = {"routeKey": f"{method.upper()} {path}", "target": f"integrations/{created['integrationId']}"}
            apigateway._create_route(api, route)
    return api, attributes


def resolve_outputs_to_loopback(*arguments):
    """An API's address at AWS becomes its address here."""
    outputs, exports = resolve_outputs(*arguments)
    here = rf"{os.environ['AWS_ENDPOINT_URL']}/_aws/execute-api/\1/$default/"
    for output in outputs:
        output["OutputValue"] = re.sub(r"^https://(\w+)\.execute-api\.[\w.-]+/", here, output["OutputValue"])
    return outputs, exports


def evaluate_conditions_with_split(template, parameters):
    """MiniStack has no Fn::Split in a condition, but its Fn::Select splits a string at commas."""

    def unwrap(node):
        return node["Fn::Split"][1] if node.get("Fn::Split", [None])[0] == "," else node

    conditions = json.loads(json.dumps(template.get("Conditions", {})), object_hook=unwrap)
    return evaluate_conditions({"Conditions": conditions}, parameters)


def environment_with_simulated_vendors(*arguments):
    """The template admits only https addresses, and sets SNOWFLAKE_URL even when it is empty."""
    vendors = {name: os.environ[name] for name in ["FIVETRAN_API_URL", "SNOWFLAKE_URL"]}
    return function_environment(*arguments) | vendors


def condition_keys_with_audience(service, action, body, parameters):
    """MiniStack does not tell IAM for whom an identity token is asked."""
    keys = dict(condition_keys(service, action, body, parameters))
    if action == "sts:GetWebIdentityToken":
        fields = parse_qsl(body.decode())
        keys["sts:IdentityTokenAudience"] = [value for name, value in fields if name.startswith("Audience.")]
    return keys


def enforce_and_record(access_key, action, *arguments, **options):
    # AWS has no action of that name, and authorises a batch as sqs:SendMessage.
    action = action.replace("sqs:SendMessageBatch", "sqs:SendMessage")
    refusal = enforce(access_key, action, *arguments, **options)
    principal = getattr(iam_evaluator.resolve_principal(access_key, get_account_id()), "arn", "")
    with Path(os.environ["DECISIONS"]).open("a") as file:
        print(json.dumps({"principal": principal, "action": action, "allowed": refusal is None}), file=file)
    return refusal


API_HANDLERS["create"] = create_api_with_routes
stacks._resolve_stack_outputs = resolve_outputs_to_loopback
for module in [changesets, handlers, stacks]:
    module._evaluate_conditions = evaluate_conditions_with_split
lambda_svc._provided_worker_env = environment_with_simulated_vendors
iam_actions.request_tag_context = condition_keys_with_audience
iam_evaluator.enforce = enforce_and_record
app.main()
