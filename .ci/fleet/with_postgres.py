"""Runs a command with BENCH_DATABASE naming an empty database: with_postgres.py COMMAND [ARGUMENT...]."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from services import Postgres

with TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres:
    variables = {**os.environ, "BENCH_DATABASE": postgres.new_database("bench")}
    sys.exit(subprocess.run(sys.argv[1:], env=variables, check=False).returncode)
