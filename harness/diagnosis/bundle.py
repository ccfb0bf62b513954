"""A bundle: collected evidence as a folder of text files, which `diagnose` reads back."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from harness.diagnosis.cluster import Collected
from harness.diagnosis.evidence import Finding
from harness.diagnosis.ranking import diagnose
from harness.diagnosis.reading import Reader
from harness.diagnosis.reading.background import background_json
from harness.diagnosis.rulebook import load_rules

MANIFEST = "bundle.json"


def write_bundle(folder: Path, collected: Collected) -> None:
    remove_bundle(folder)
    manifest = {
        "collected": datetime.now(UTC).isoformat(timespec="seconds"),
        "skipped": list(map(str, collected.skipped)),
    }
    files = {MANIFEST: background_json(manifest), **collected.texts, **collected.background}
    for name, text in files.items():
        # Names come from the cluster. Hidden ones would be left out of a CI job's artifacts.
        path = folder.joinpath(*(part.lstrip(".") or "_" for part in name.split("/")))
        if text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="replace")


def remove_bundle(folder: Path) -> None:
    if (folder / MANIFEST).is_file():
        shutil.rmtree(folder)


def diagnose_bundle(folder: Path) -> list[Finding]:
    """What `gpu-harness diagnose FOLDER` finds, with each source relative to the folder."""
    found = diagnose(Reader().read([str(folder)]), load_rules()).findings
    return [
        replace(
            finding,
            evidence=tuple(
                line._replace(source=line.source.removeprefix(f"{folder}/"))
                for line in finding.evidence
            ),
        )
        for finding in found
    ]
