import subprocess
import sys
from pathlib import Path

SOAK = Path(__file__).parents[3] / "benchmarks" / "soak.py"


def test_under_faults_and_kills_each_case_has_one_result_and_none_is_wrong():
    command = [sys.executable, SOAK, "--cases", "300", "--kills", "2"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("2 kills") == 2
