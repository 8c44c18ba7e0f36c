"""The wheel of `make dist` is all that an application's team needs: no checkout, compiler, key or environment."""

import subprocess
import sys
from pathlib import Path

from account import DIST, ROOT


def test_the_wheel_stops_a_migration_with_an_empty_environment(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    install = [tmp_path / "venv/bin/pip", "install", "--quiet", "--no-index", "--find-links", DIST, "fivetran-lineage"]
    subprocess.run(install, cwd=tmp_path, check=True)
    (tmp_path / "lineage.json").write_bytes((ROOT / "crates/graph/src/snapshot/format-1.json").read_bytes())
    (tmp_path / "up.sql").write_text("ALTER TABLE orders DROP COLUMN amount;")

    check = ["venv/bin/fivetran-lineage", "check", "shop_id", "--snapshot", "lineage.json", "--migration", "up.sql"]
    ran = subprocess.run(check, cwd=tmp_path, env={}, capture_output=True, text=True, check=False)
    assert ran.returncode == 1, ran.stderr
    assert "REPORTER (Tableau)" in ran.stdout


def test_the_action_installs_the_wheel_of_its_own_version(tmp_path):
    (wheel,) = DIST.glob("*.whl")
    version = wheel.name.split("-")[1]
    gh = tmp_path / "gh"
    gh.write_text(f'#!/bin/sh\n[ "$3" = v{version} ] && mkdir -p "$7" && cp "{DIST}"/$5 "$7"\n')
    gh.chmod(0o755)
    job = {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:/usr/bin:/bin",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_PATH": str(tmp_path / "path"),
    }
    subprocess.run([ROOT / "action/install.sh"], env=job, check=True)
    command = Path((tmp_path / "path").read_text().strip(), "fivetran-lineage")
    assert subprocess.check_output([command, "--version"], env={}, text=True).split() == ["fivetran-lineage", version]
