"""Assembles a release: the command and its wheel, the Lambda's zip, templates that deploy it, and checksums."""

import argparse
import hashlib
import shutil
import stat
import zipfile
from pathlib import Path
from typing import Any

from samcli.yamlhelper import yaml_dump, yaml_parse

from make_wheel import write_wheel

ROOT = Path(__file__).resolve().parents[1]
ZIP = "lambda.zip"
CODE_PARAMETERS = {
    "CodeBucket": {"Type": "String", "Description": f"The S3 bucket, in the stack's region, that holds {ZIP}."},
    "CodeKey": {
        "Type": "String",
        "Description": f"The key of {ZIP} in that bucket. The functions are updated only when it changes.",
    },
}


def write_zip(package: Path, path: Path) -> None:
    """The entries have no date, so the same package gives the same checksum."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, mode in [("bootstrap", 0o755), ("rules.toml", 0o644)]:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, (package / name).read_bytes(), zipfile.ZIP_DEFLATED)


def template(code: object, parameters: dict[str, Any]) -> str:
    """The repository's template, with this code in place of a build."""
    document = yaml_parse((ROOT / "template.yaml").read_text())
    document["Parameters"].update(parameters)
    del document["Globals"]["Function"]["CodeUri"]
    for resource in document["Resources"].values():
        if resource["Type"] == "AWS::Serverless::Function":
            del resource["Metadata"]
            resource["Properties"]["CodeUri"] = code
    return str(yaml_dump(document))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="a function's folder from `sam build`")
    parser.add_argument("command", type=Path, help="the command's binary")
    parser.add_argument("release", type=Path, help="the folder to write")
    given = parser.parse_args()
    release: Path = given.release

    shutil.rmtree(release, ignore_errors=True)
    release.mkdir()
    for path in [given.command, ROOT / "samconfig.toml", ROOT / "rules.toml", ROOT / "LICENSE"]:
        shutil.copy(path, release)
    write_wheel(given.command, release)
    write_zip(given.package, release / ZIP)
    (release / "template.yaml").write_text(template(ZIP, {}))
    in_s3 = {"Bucket": {"Ref": "CodeBucket"}, "Key": {"Ref": "CodeKey"}}
    (release / "template-s3.yaml").write_text(template(in_s3, CODE_PARAMETERS))

    sums = "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in sorted(release.iterdir())
    )
    (release / "SHA256SUMS").write_text(sums)
    print(sums, end="")


if __name__ == "__main__":
    main()
