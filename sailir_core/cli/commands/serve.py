"""Start the site, with its broker and workers, and print a link that signs you in."""

import argparse

from sailir_core.cli.site import become_site, between


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=between(0, 65535), default=8000, metavar="N", help="default 8000; 0 picks one")
    parser.add_argument("--workers", type=between(0, 256), default=2, metavar="N", help="jobs run at once (default 2)")
    parser.add_argument(
        "--host", default="127.0.0.1", help="the IPv4 address to listen on (default: this machine only)"
    )


def run(arguments: argparse.Namespace) -> int:
    become_site("serve", f"--port={arguments.port}", f"--workers={arguments.workers}", f"--host={arguments.host}")
