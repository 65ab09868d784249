"""Add this machine's workers to the site that SAILIR_DATABASE_URL and SAILIR_BROKER_URL name."""

import argparse

from sailir_core.cli.site import become_site, between


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=between(1, 256), default=1, metavar="N", help="jobs run at once (default 1)")


def run(arguments: argparse.Namespace) -> int:
    become_site("worker", f"--workers={arguments.workers}")
