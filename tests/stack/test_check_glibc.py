import subprocess
import sys

import pytest

import check_glibc


@pytest.mark.parametrize(
    ("names", "accepted", "message"),
    [
        (["GLIBC_2.2.5", "GLIBC_2.9", "GLIBC_2.34"], True, "needs glibc 2.34"),
        (["GLIBC_2.9", "GLIBC_2.35", "GLIBC_2.17"], False, "needs glibc 2.35"),
        (["libSystem.B.dylib"], False, "not built for Lambda"),
    ],
)
def test_only_a_binary_that_lambda_can_load_passes(tmp_path, names, accepted, message):
    binary = tmp_path / "bootstrap"
    binary.write_text("\0" + "\0".join(names) + "\0")
    result = subprocess.run([sys.executable, check_glibc.__file__, binary], capture_output=True, text=True, check=False)
    assert (result.returncode == 0) == accepted
    assert message in result.stdout + result.stderr
