"""Fails if a binary needs a newer glibc than Lambda's provided.al2023 has."""

import argparse
import re
import sys
from pathlib import Path

LAMBDA_GLIBC = (2, 34)
# Reading the names from the bytes needs no binutils, and can only err towards refusing.
VERSION_NAME = re.compile(rb"(?<=\0)GLIBC_(\d+)\.(\d+)[.\d]*(?=\0)")


def newest_glibc(binary: bytes) -> tuple[int, int] | None:
    """The newest symbol version that the binary names."""
    return max(((int(major), int(minor)) for major, minor in VERSION_NAME.findall(binary)), default=None)


def dotted(version: tuple[int, int]) -> str:
    return ".".join(map(str, version))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="+", type=Path)
    for path in parser.parse_args().binaries:
        try:
            needed = newest_glibc(path.read_bytes())
        except OSError as error:
            sys.exit(f"{path}: {error.strerror}. Run `make build`.")
        if needed is None:
            sys.exit(f"{path} names no glibc version, so it was not built for Lambda. Run `make build`.")
        if needed > LAMBDA_GLIBC:
            sys.exit(
                f"{path} needs glibc {dotted(needed)} and Lambda has {dotted(LAMBDA_GLIBC)}. "
                "Build with cargo-lambda's default compiler, Zig: unset CARGO_LAMBDA_COMPILER."
            )
        print(f"{path} needs glibc {dotted(needed)}; Lambda has {dotted(LAMBDA_GLIBC)}")


if __name__ == "__main__":
    main()
