"""Packs the command's binary as a wheel, so that pip or uvx installs it with no compiler.

maturin makes the same kind of wheel, but only from a build of its own. This ships the very binary of the release.
"""

import argparse
import platform
import stat
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.version import Version
from wheel.wheelfile import WheelFile

from check_glibc import newest_glibc

ROOT = Path(__file__).resolve().parents[1]
# These are the oldest systems that Rust builds for, unless it is told otherwise.
MACOS = {"arm64": "macosx_11_0_arm64", "x86_64": "macosx_10_12_x86_64"}
# Installers know no older tag on every architecture.
OLDEST_GLIBC = (2, 17)


def platform_tag(binary: bytes) -> str:
    """An installer refuses the wheel on a system that could not load the binary."""
    if platform.system() == "Darwin":
        return MACOS[platform.machine()]
    glibc = newest_glibc(binary)
    if glibc is None:
        sys.exit("The command names no glibc version. Build it on macOS, or on Linux with glibc.")
    major, minor = max(glibc, OLDEST_GLIBC)
    return f"manylinux_{major}_{minor}_{platform.machine()}"


def write_wheel(command: Path, folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    package, shared = manifest["package"], manifest["workspace"]["package"]
    name, version, binary = package["name"], Version(shared["version"]), command.read_bytes()
    stem, tag = f"{name.replace('-', '_')}-{version}", f"py3-none-{platform_tag(binary)}"
    metadata = (
        f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\nSummary: {package['description']}\n"
        f"License-Expression: {shared['license']}\nLicense-File: LICENSE\n"
    )
    about_wheel = f"Wheel-Version: 1.0\nGenerator: make_wheel.py\nRoot-Is-Purelib: false\nTag: {tag}\n"
    path = folder / f"{stem}-{tag}.whl"
    with WheelFile(path, "w") as wheel:
        for member, mode, content in [
            (f"{stem}.data/scripts/{name}", 0o755, binary),
            (f"{stem}.dist-info/licenses/LICENSE", 0o644, (ROOT / "LICENSE").read_bytes()),
            (f"{stem}.dist-info/METADATA", 0o644, metadata.encode()),
            (f"{stem}.dist-info/WHEEL", 0o644, about_wheel.encode()),
        ]:
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the command's binary")
    parser.add_argument("folder", type=Path, help="where the wheel goes")
    given = parser.parse_args()
    print(write_wheel(given.command, given.folder))


if __name__ == "__main__":
    main()
