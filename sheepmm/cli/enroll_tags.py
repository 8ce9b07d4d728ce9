"""`sheepmm enroll --tags`."""

import argparse
import math
from collections.abc import Iterator

from sheepmm.errors import SheepError
from sheepmm.flock.dates import ORDERS
from sheepmm.flock.tags import Tagging, enroll_tags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with --tags").add_argument
    add("--camera", metavar="NAME", help="the camera at the reader (default: each whose visits go with the reads)")
    add("--offset", type=float, metavar="SECONDS", help="how far the reader's clock is ahead (default: estimated)")
    add("--dates", type=str.lower, choices=ORDERS, help="how to read a date such as 03/04/27, if the log does not show")


def run(args: argparse.Namespace) -> int:
    if not math.isfinite(args.offset or 0):
        raise SheepError(f"the offset is a number of seconds, not {args.offset}")
    done = enroll_tags(args.tags, args.gallery, camera=args.camera, offset=args.offset, dates=args.dates)
    if not args.quiet:
        print(*_summary(done), sep="\n")
    if not done.visits:
        raise SheepError(f"{args.tags}: no read fits just one face, so nothing was enrolled")
    return 0


def _summary(done: Tagging) -> Iterator[str]:
    for camera, (seconds, doubt) in done.offsets.items():
        difference = f"{abs(seconds):.1f} s {'ahead of' if seconds > 0 else 'behind'}" if seconds else "the same as"
        yield f"The reader's clock is {difference} that of {camera}" + (
            f", give or take {doubt:.1f} s" if doubt else ""
        )
    used = done.reads - done.without_a_face - done.in_doubt
    yield f"Reads: {used:,} fit one face, {done.without_a_face:,} fit none, {done.in_doubt:,} were in doubt"
    yield f"Visits named by a tag: {done.visits:,}; photos enrolled: {done.photos:,}; new animals: {done.new_animals:,}"
    named = done.agreed + done.disagreed
    if named:
        share = f"{done.agreed:,} of {named:,} ({done.agreed / named:.1%})"
        yield f"Names already given that agreed with the tags: {share}; visits that had none: {done.visits - named:,}"
    else:
        yield "None of these visits had been given a name, so there is no agreement with the tags to measure yet"
