"""`make deploy`: runs `sam build` and `sam deploy`, and keeps the stack's rules and its ledger."""

import argparse
import contextlib
import io
import re
import subprocess
import sys
import tomllib
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from click import ClickException
from samcli.cli.types import CfnParameterOverridesType
from samcli.lib.config.exceptions import FileParseException
from samcli.lib.config.samconfig import SamConfig
from samcli.yamlhelper import yaml_parse

SAM = Path(sys.executable).with_name("sam")
# `sam build` empties only the folder beside this file.
CHOSEN_RULES = Path(".aws-sam/rules.toml")
DOWNLOAD_SECONDS = 120
# A file with no statement would leave the rules on record in force.
NO_RULES = b"exclude.tables = []\n"


class RefusedError(Exception):
    """The deployment must not go on. The message gives the cause and the remedy."""


@dataclass
class Stack:
    aws: Any
    name: str
    id: str
    parameters: dict[str, str]
    outputs: dict[str, str]

    def rules(self) -> bytes:
        function = self.aws.client("lambda").get_function(FunctionName=self.outputs["PublisherFunction"])
        with urllib.request.urlopen(function["Code"]["Location"], timeout=DOWNLOAD_SECONDS) as code:
            package = zipfile.ZipFile(io.BytesIO(code.read()))
        return package.read("rules.toml") if "rules.toml" in package.namelist() else b""

    def allow_a_new_ledger(self) -> None:
        """Deletes what the template's LedgerGuard left behind."""
        ssm = self.aws.client("ssm")
        with contextlib.suppress(ssm.exceptions.ParameterNotFound):
            ssm.delete_parameter(Name=f"/fivetran-lineage/{self.id}/keep-ExistingLedger-or-delete-this")


def sam_options(arguments: list[str]) -> dict[str, Any]:
    """The options as SAM will see them: its configuration file's, overridden by the arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for option in ["--stack-name", "--region", "--profile", "--config-file", "--config-env"]:
        parser.add_argument(option)
    parser.add_argument("--parameter-overrides", nargs="+")
    given = vars(parser.parse_known_args(arguments)[0])
    config = SamConfig(Path.cwd(), given.get("config_file"))
    return {**config.get_all(["deploy"], "parameters", given.get("config_env", "default")), **given}


def find_stack(options: dict[str, Any]) -> Stack | None:
    name = options.get("stack_name")
    if not name:
        # SAM will ask for a name, or say that it needs one.
        return None
    aws = boto3.Session(profile_name=options.get("profile"), region_name=options.get("region"))
    try:
        (stack,) = aws.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    except ClientError as error:
        if "does not exist" in str(error):
            return None
        raise
    if stack["StackStatus"] == "ROLLBACK_COMPLETE":
        raise RefusedError(f"the creation of {name} was rolled back. Run `{SAM} delete --stack-name {name}` first.")
    outputs = {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", [])}
    if "PublisherFunction" not in outputs:
        return None
    parameters = {each["ParameterKey"]: each.get("ParameterValue", "") for each in stack.get("Parameters", [])}
    return Stack(aws, name, stack["StackId"].rpartition("/")[2], parameters, outputs)


def for_sam(parameter: str) -> str:
    """SAM ignores a bare `Name=` and cuts a value at a space, and the shell has already taken the quotes."""
    name, equals, value = parameter.partition("=")
    is_quoted = value.startswith(('"', "'"))
    return f'{name}="{value}"' if equals and not is_quoted and re.fullmatch(r"|[^=]* [^=]*", value) else parameter


def check_names(overrides: dict[str, str]) -> None:
    """SAM drops a mistyped name without a word."""
    known = yaml_parse(Path("template.yaml").read_text())["Parameters"]
    if unknown := sorted(overrides.keys() - known.keys()):
        raise RefusedError(f"the template has no parameter {', '.join(unknown)}. It has {', '.join(known)}.")


def has_rules(text: bytes) -> bool:
    try:
        return bool(tomllib.loads(text.decode("utf-8-sig")))
    except ValueError:
        # The build reports a bad file, with its line.
        return True


def choose_rules(choice: str, stack: Stack | None) -> Path:
    if choice == "none":
        return saved(NO_RULES)
    if choice == "keep":
        if stack is None:
            raise RefusedError("RULES=keep needs a deployed stack, and there is none. Check its name and region.")
        return saved(stack.rules())
    path = Path(choice).expanduser()
    if not path.is_file():
        raise RefusedError(f"there is no file {choice!r}. RULES is a file's path, keep or none.")
    # An inline stack has no rules on record, and neither has a ledger before its first run under this release.
    if stack and not has_rules(path.read_bytes()) and has_rules(deployed := stack.rules()):
        print(f"{path} has no rule, so {stack.name} keeps its own. RULES=none drops them.", file=sys.stderr)
        return saved(deployed)
    return path


def saved(rules: bytes) -> Path:
    CHOSEN_RULES.parent.mkdir(exist_ok=True)
    CHOSEN_RULES.write_bytes(rules)
    return CHOSEN_RULES


def deploy(rules: str, parameters: list[str], arguments: list[str]) -> None:
    if parameters:
        arguments = ["--parameter-overrides", *map(for_sam, parameters), *arguments]
    options = sam_options(arguments)
    overrides = CfnParameterOverridesType().convert(options.get("parameter_overrides"), None, None)
    check_names(overrides)
    stack = find_stack(options)
    clears_ledger = stack and stack.parameters.get("ExistingLedger") and overrides.get("ExistingLedger") == ""
    if clears_ledger and "--parameter-overrides" not in arguments:
        raise RefusedError(
            "the saved parameter_overrides would clear ExistingLedger, and so start an empty ledger. "
            "Delete that line from samconfig.toml: the stack remembers its parameters."
        )
    subprocess.run(["make", "build", f"RULES={choose_rules(rules, stack)}"], check=True)
    if stack and clears_ledger:
        stack.allow_a_new_ledger()
    subprocess.run([SAM, "deploy", *arguments], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", required=True, help="a file, keep or none")
    parser.add_argument("--parameters", nargs="*", default=[], metavar="NAME=VALUE")
    parser.add_argument("arguments", nargs="*", help="for `sam deploy`, after --")
    given = parser.parse_args()
    try:
        deploy(given.rules, given.parameters, given.arguments)
    except (RefusedError, BotoCoreError, ClientError, ClickException, FileParseException, OSError) as error:
        sys.exit(f"Nothing was deployed: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()
