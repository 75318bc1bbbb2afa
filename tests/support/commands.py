"""Two CPU processes on loopback, through accelerate."""

import subprocess
import sys

from support.host import free_port


def two_processes(module, *arguments):
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
    ]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(free_port())]
    run = subprocess.run(
        [*launch, "-m", module, *arguments],
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    return run.stdout
