"""Readers for the fields that only a cluster file has."""

import glob
import re
from pathlib import Path

from harness.spec.readers import path_beside_file, text
from harness.spec.text import why_unreadable
from harness.spec.tree import Node

VERSION_PLACEHOLDER = "{version}"

_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]+)?) ?"
_DURATION = re.compile(rf"(?:{_AMOUNT}h ?)?(?:{_AMOUNT}m ?)?(?:{_AMOUNT}s?)?")
_IMAGE = re.compile(r"[A-Za-z0-9\[][A-Za-z0-9_.:/@\[\]-]*")


def read_seconds(node: Node) -> float:
    parts = _DURATION.fullmatch(str(node.value).strip())
    hours, minutes, seconds = map(float, parts.groups("0")) if parts else (0, 0, 0)
    if total := hours * 3600 + minutes * 60 + seconds:
        return total
    message = f"a timeout cannot be {node.describe()}"
    raise node.error(message, "Give a time above zero, such as 90, 90s or 15m.")


def read_image(node: Node) -> str:
    image = text(node)
    if not _IMAGE.fullmatch(image) or "://" in image:
        raise node.error(f"{node.describe()} is not an image's name", "Write it as name:tag.")
    return image


def read_archive(node: Node) -> Path:
    path = path_beside_file(node)
    if reason := why_unreadable(path):
        raise node.error(f"the image archive {path} {reason}", "Paths are relative to this file.")
    return path


def read_chart(node: Node) -> str:
    written = text(node)
    if re.search(r"[{}\0]", written.replace(VERSION_PLACEHOLDER, "")):
        message = f"the chart {node.describe()} has an unknown placeholder"
        raise node.error(message, f"Only {VERSION_PLACEHOLDER} is filled in.")
    if re.fullmatch(r"oci://\S+", written):
        return written
    if "://" in written:
        message = f"the chart {node.describe()} is neither a path nor an oci:// reference"
        raise node.error(message, "Download the chart and give its path.")
    chart = str(path_beside_file(node))
    pattern = glob.escape(chart).replace(VERSION_PLACEHOLDER, "*")
    if not glob.glob(pattern):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        raise node.error(f"there is no chart at {chart}", "Paths are relative to this file.")
    return chart
