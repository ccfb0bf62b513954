import pytest
from markdown_it import MarkdownIt

from harness.report.markdown import summary_markdown

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_it_gives_the_verdict_the_grid_and_the_gravest_cell_first(cell, run_of, device_only):
    run = run_of(cell("error", settings=["b"], reason="no disk"), device_only(bundle="cells/b"))
    page = GITHUB.render(summary_markdown(run))
    assert page.startswith("<h2>gpu-harness: Failed</h2>")
    assert "stack <code>stand-in</code>" in page and "says nothing about NVIDIA" in page
    assert "<td><code>defaults</code></td>\n<td><strong>✗ failed</strong></td>" in page
    order = ["cause: strategy-clash", "fix: Drop one.", "bundle: cells/b", "rerun: ", "no disk"]
    assert sorted(order, key=page.index) == order


@pytest.mark.parametrize(
    "markup", ["<img src=x>", "` <img> ``", "\n```\n<img>\n````\n<img>", "a | <img>", "\r\r<img>"]
)
def test_log_text_stays_text(cell, run_of, markup):
    text = f"{markup} [link](x) \x1b[2J"
    spoilt = cell(scenario=text, path=[text], settings=[text], reason=text, notes=[text])
    summary = summary_markdown(run_of(spoilt, errors=[text], substituted=[text], stack=text))
    page = GITHUB.render(summary)
    assert not any(live in page for live in ("<img", "<a ", "\x1b"))
    assert "&lt;img" in page and page.count("<td>") == 2


def test_it_fits_githubs_limit_and_says_what_it_left_out(cell, run_of):
    cells = [cell("failed", settings=[f"n{n}"], reason=f"{n} {'é' * 3000}") for n in range(300)]
    summary = summary_markdown(run_of(*cells))
    assert 800_000 < len(summary.encode()) < 1 << 20
    assert summary.endswith("more sections do not fit here: see report.html.**\n")
