"""The stack that CloudFormation would make of template.yaml: translated by SAM, then with conditions resolved.

A reference to a resource becomes "<LogicalId>" or "<LogicalId.Attribute>", and fails if the resource is not created.
"""

import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from boto3.session import Session
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

ROOT = Path(__file__).resolve().parents[2]
NO_VALUE = object()
PSEUDO_PARAMETERS = {
    "AWS::AccountId": "111122223333",
    "AWS::NoValue": NO_VALUE,
    "AWS::Partition": "aws",
    "AWS::Region": "us-east-1",
    "AWS::StackId": "arn:aws:cloudformation:us-east-1:111122223333:stack/lineage/0a1b2c3d",
    "AWS::StackName": "lineage",
    "AWS::URLSuffix": "amazonaws.com",
}


class RefusedError(Exception):
    """CloudFormation would refuse these parameters."""


def source(path="template.yaml"):
    return yaml_parse((ROOT / path).read_text())


def as_list(value):
    return value if isinstance(value, list) else [value]


@cache
def deploy(path="template.yaml", **parameters):
    return Stack(source(path), {"SnowflakeAccount": "ACME-PROD"} | parameters)


class Stack:
    def __init__(self, template, given):
        self.parameters = _checked(template["Parameters"], given)
        for resource in template["Resources"].values():
            if resource["Type"] == "AWS::Serverless::Function":
                resource["Properties"]["CodeUri"] = "s3://bucket/function.zip"  # as `sam deploy` does
        session = Session(region_name=PSEUDO_PARAMETERS["AWS::Region"])
        self._template = Translator({}, Parser(), boto_session=session).translate(template, dict(self.parameters))
        self._check_rules()
        self._created = self._existing("Resources")
        self.resources = {name: self._resolve(resource) for name, resource in self._created.items()}
        self.outputs = {name: self._resolve(output["Value"]) for name, output in self._existing("Outputs").items()}
        self.queued = self.parameters["Mode"] == "queued"
        self.publisher = "WorkerFunction" if self.queued else "WebhookFunction"

    def __getitem__(self, name):
        return self.resources[name].get("Properties", {})

    def of_type(self, kind):
        return {name: self[name] for name, resource in self.resources.items() if resource["Type"] == f"AWS::{kind}"}

    def only(self, kind):
        (properties,) = self.of_type(kind).values()
        return properties

    def target(self, reference):
        """The resource that a resolved reference names."""
        name, _, attribute = re.fullmatch(r"<(\w+)(\.(\w+))?>", reference).groups()
        return SimpleNamespace(name=name, attribute=attribute, type=self.resources[name]["Type"])

    def functions(self):
        return self.of_type("Lambda::Function")

    def variables(self, function):
        """As the binary sees them: an empty value counts as unset."""
        return {name: value for name, value in self[function]["Environment"]["Variables"].items() if value != ""}

    def statements(self, function):
        role = self[self.target(self[function]["Role"]).name]
        managed = [self[self.target(arn).name] for arn in role.get("ManagedPolicyArns", [])]
        return [each for policy in role["Policies"] + managed for each in policy["PolicyDocument"]["Statement"]]

    def _check_rules(self):
        for rule in self._template["Rules"].values():
            for assertion in rule["Assertions"]:
                if self._resolve(rule["RuleCondition"]) and not self._resolve(assertion["Assert"]):
                    raise RefusedError(assertion["AssertDescription"])

    def _existing(self, section):
        entries = self._template[section].items()
        return {name: entry for name, entry in entries if "Condition" not in entry or self._holds(entry["Condition"])}

    def _holds(self, condition):
        return self._resolve(self._template["Conditions"][condition])

    def _reference(self, name):
        known = PSEUDO_PARAMETERS | self.parameters
        if name in known:
            return known[name]
        assert name.partition(".")[0] in self._created, f"{name} is referred to but not created"
        return f"<{name}>"

    def _substitute(self, text, variables=None):
        variables = self._resolve(variables or {})
        return re.sub(r"\$\{([^}]+)\}", lambda m: variables[m[1]] if m[1] in variables else self._reference(m[1]), text)

    def _resolve(self, node):
        match node:
            case {"Ref": name}:
                return self._reference(name)
            case {"Fn::GetAtt": path}:
                # A secret's Id is its ARN, as its Ref is.
                return self._reference(".".join(path).removesuffix(".Id"))
            case {"Fn::If": [condition, then, otherwise]}:
                return self._resolve(then if self._holds(condition) else otherwise)
            case {"Fn::Sub": arguments}:
                return self._substitute(*as_list(arguments))
            case {"Fn::Split": [separator, text]}:
                return self._resolve(text).split(separator)
            case {"Fn::Select": [index, values]}:
                return self._resolve(values)[index]
            case {"Fn::ImportValue": name}:
                raise RefusedError(f"No export named {name} found")
            case {"Fn::Equals": [left, right]}:
                return self._resolve(left) == self._resolve(right)
            case {"Fn::Not": [operand]}:
                return not self._resolve(operand)
            case {"Fn::And": operands}:
                return all(self._resolve(operands))
            case {"Condition": str(name)} if len(node) == 1:
                return self._holds(name)
            case dict():
                assert not any(key.startswith("Fn::") for key in node), f"teach the tests {node}"
                return {key: value for key, each in node.items() if (value := self._resolve(each)) is not NO_VALUE}
            case list():
                return [value for each in node if (value := self._resolve(each)) is not NO_VALUE]
            case _:
                return node


def _checked(declared, given):
    assert given.keys() <= declared.keys()
    values = {name: str(given[name] if name in given else each["Default"]) for name, each in declared.items()}
    for name, value in values.items():
        rules = declared[name]
        if (
            value not in map(str, rules.get("AllowedValues", [value]))
            or not re.fullmatch(rules.get("AllowedPattern", ".*"), value)
            or len(value) < rules.get("MinLength", 0)
            or ("MinValue" in rules and int(value) < rules["MinValue"])
            or ("MaxValue" in rules and int(value) > rules["MaxValue"])
        ):
            raise RefusedError(name)
    return values
