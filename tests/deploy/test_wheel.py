"""The wheel of `make dist` is all that an application's team needs: no checkout, compiler, key or environment."""

import subprocess
import sys

from account import DIST, ROOT


def test_the_wheel_stops_a_migration_with_an_empty_environment(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    install = [tmp_path / "venv/bin/pip", "install", "--quiet", "--no-index", "--find-links", DIST, "fivetran-lineage"]
    subprocess.run(install, cwd=tmp_path, check=True)
    (tmp_path / "lineage.json").write_bytes((ROOT / "examples/demo/lineage.json").read_bytes())
    (tmp_path / "up.sql").write_text("ALTER TABLE users DROP COLUMN created_at;")

    check = ["venv/bin/fivetran-lineage", "check", "store", "--snapshot", "lineage.json", "--migration", "up.sql"]
    ran = subprocess.run(check, cwd=tmp_path, env={}, capture_output=True, text=True, check=False)
    assert ran.returncode == 1, ran.stderr
    assert "FINANCE (Metabase)" in ran.stdout
