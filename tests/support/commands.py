"""Command lines, and processes to run them in."""

import os
import subprocess
import sys

from support.host import free_port


def words(*arguments, **options):
    """`dry_run=True, seed=3, background=[a, b]` is `--dry-run --seed 3 --background a b`."""
    line = list(arguments)
    for name, value in options.items():
        line.append("--" + name.replace("_", "-"))
        line += [] if value is True else value if isinstance(value, list) else [value]
    return [str(word) for word in line]


def carecom_process(*arguments, **options):
    line = [sys.executable, "-m", "carecom_core", *words(*arguments, **options)]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def run_python(*arguments, fails=False, **settings):
    """What a Python process prints. It must succeed, unless it `fails`."""
    line = words(sys.executable, *arguments)
    run = subprocess.run(line, capture_output=True, text=True, timeout=600, check=False, **settings)
    assert bool(run.returncode) == fails, run.stdout + run.stderr
    return run.stdout


def carecom_in_two_processes(*arguments, fails=False, **options):
    """On the CPU and on loopback, through accelerate."""
    team = words(
        multi_gpu=True, num_processes=2, main_process_ip="127.0.0.1", main_process_port=free_port()
    )
    job = "-m", "carecom_core", *words(*arguments, **options)
    without_cards = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return run_python(
        "-m", "accelerate.commands.launch", *team, *job, fails=fails, env=without_cards
    )
