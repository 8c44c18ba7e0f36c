"""Updating a stack of the last release replaces none of its resources, and keeps its parameters and outputs."""

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from cloudformation import deploy

RELEASED = "tests/fixtures/b9353ff/template.yaml"


def identity(resource):
    """The properties that CloudFormation's schemas say it cannot change in place."""
    schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", resource["Type"]).schema
    paths = schema.get("createOnlyProperties", []) + schema.get("conditionalCreateOnlyProperties", [])
    fixed = {path.split("/")[2] for path in paths}
    properties = resource.get("Properties", {})
    return {"Type": resource["Type"]} | {name: value for name, value in properties.items() if name in fixed}


def test_no_resource_is_replaced_or_removed(mode, options, stack):
    for name, released in deploy(RELEASED, Mode=mode, **options).resources.items():
        assert identity(stack.resources[name]) == identity(released), name


def test_a_key_and_a_boundary_replace_nothing_either(mode, secured):
    released = deploy(RELEASED, Mode=mode).resources
    for name in secured.resources.keys() & released.keys():
        assert identity(secured.resources[name]) == identity(released[name]), name


def test_the_outputs_stay_and_so_do_the_parameters_but_one(mode):
    released, present = deploy(RELEASED, Mode=mode), deploy(Mode=mode)
    assert present.outputs == released.outputs
    assert released.parameters.items() - present.parameters.items() == {("NamingVersion", "1")}
