"""Reads the docs' examples, and follows a how-to as its reader would."""

import re
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
HOW_TOS = sorted(CHECKOUT.glob("docs/how-to/*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
HERE_DOCUMENT = re.compile(r"^cat > \S+ <<'EOF'\n.*?^EOF\n", re.DOTALL | re.MULTILINE)


def blocks(text, language):
    return [body for stated, body in BLOCK.findall(text) if stated == language]


def follow(how_to, folder, env, before=""):
    """Runs each shell block that needs no registry, in a shell of its own. Returns their output.

    A command must succeed, unless its comment says that it `exits 1`.
    """
    local, _ = how_to.read_text().split("\n## With NVIDIA's releases\n")
    said = []
    for block in blocks(local, "sh"):
        script = re.sub(r"(?m)^(.*?) +# exits (\d)$", r"\1 && exit 1 || test $? = \2", block)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", before + script],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1800,
            check=False,
        )
        assert done.returncode == 0, f"{block}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr
        said.append(done.stdout)
    return said
