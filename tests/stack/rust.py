"""What the Rust source reads, emits and calls, found in its text so that no second list can fall behind.

A handler reaches a function if its own files, or a function that it reaches, call one of that name. Two functions
of one name count as one, so this can find too much, which shows as a permission that the template seems to lack.
"""

import re
from collections import defaultdict
from functools import cache

import botocore.session
from botocore import xform_name

from cloudformation import ROOT

SRC = ROOT / "src"
HANDLERS = {"WebhookFunction": "webhook", "WorkerFunction": "worker"}
NOT_IN_THE_LAMBDA = {"app", "bin", "cli", "streams"}
COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])\'""", re.DOTALL)
CALLED_OR_PASSED = re.compile(r"(?<=::)\w+|\w+(?=\(|::<)|(?<=\()\w+(?=\))")
# Attributes of code that is not in the shipped binary, up to the end of their item's head.
LEFT_OUT = re.compile(r'#\[cfg\((?:test|feature = "cli")\)\][^{;]*[{;]')


def text(path):
    return (SRC / path).read_text()


def setting_names():
    listed = re.search(r"pub const NAMES\b.*?^\];", text("config/names.rs"), re.DOTALL | re.MULTILINE)[0]
    return set(re.findall(r'\(\s*"([A-Z_]+)",', listed))


def variants(path, enum):
    body = re.search(rf"enum {enum} \{{(.*?)\}}", _code(SRC / path), re.DOTALL)[1]
    return set(re.findall(r"\b[A-Z]\w+", body))


def metric_names():
    return variants("lambda/metrics.rs", "Metric")


def metrics_emitted_by(function):
    return {name for _, body in _reached_by(function) for name in re.findall(r"\bMetric::(\w+)", body)} & metric_names()


def aws_calls_of(function):
    """As "service:Operation", for every SDK operation in the code that the function's handler reaches."""
    return {
        f"{service}:{operation}"
        for path, body in _reached_by(function)
        for service in _services_of(path)
        for method, operation in _operations(service).items()
        if re.search(rf"\.{method}\(\)", body)
    }


@cache
def _operations(service):
    model = botocore.session.get_session().get_service_model(service)
    return {xform_name(name): name for name in model.operation_names}


@cache
def _services_of(path):
    """The SDKs that a file names, or that its module does: a child can use its parent's client."""
    parents = [parent for parent in (path.with_name("mod.rs"), path.parent.with_suffix(".rs")) if parent.exists()]
    return {service for each in [path, *parents] for service in re.findall(r"\baws_sdk_(\w+)", _code(each))}


@cache
def _reached_by(function):
    by_name, reached = defaultdict(list), set()
    for path in SRC.rglob("*.rs"):
        modules = path.relative_to(SRC).with_suffix("").parts
        handler = modules[1] if modules[0] == "lambda" and modules[1:] and modules[1] in HANDLERS.values() else None
        if modules[0] in NOT_IN_THE_LAMBDA or "tests" in modules or handler not in (None, HANDLERS[function]):
            continue
        for name, body in _functions(_code(path)):
            by_name[name].append((path, body))
            if handler:
                reached.add((path, body))
    assert reached, f"src/lambda has no {HANDLERS[function]} module"
    pending = list(reached)
    while pending:
        _, body = pending.pop()
        for name in CALLED_OR_PASSED.findall(body):
            found = set(by_name.pop(name, [])) - reached
            reached |= found
            pending += found
    return reached


def _functions(code):
    for head in re.finditer(r"\bfn (\w+)(?:[^{;\[]|\[[^\]]*\])*\{", code):
        yield head[1], code[head.end() : _block_end(code, head.end())]


def _block_end(code, start):
    depth = 1
    for brace in re.compile(r"[{}]").finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    raise AssertionError(f"unbalanced braces after: {code[start : start + 80]}")


@cache
def _code(path):
    """A file without its comments, its literals and the items that the Lambda is built without."""
    code = COMMENT_OR_LITERAL.sub(lambda found: found[0] if found[0] == '"cli"' else "", path.read_text())
    while item := LEFT_OUT.search(code):
        end = _block_end(code, item.end()) if item[0].endswith("{") else item.end()
        code = code[: item.start()] + code[end:]
    return code
