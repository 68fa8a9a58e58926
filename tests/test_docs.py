"""The manual's Python blocks and links, and the examples."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES_WITH_PEERS = ("effects.md", "integrations.md", "migrating.md")


def blocks(page):
    """Each Python block, and the text block right after it."""
    pattern = r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=600)


def with_marks(page):
    return pytest.param(page, marks=pytest.mark.peers) if page.name in PAGES_WITH_PEERS else page


@pytest.mark.parametrize(
    "page", [with_marks(page) for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_python_blocks_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.chdir(tmp_path)
    codes, shown = zip(*blocks(page), strict=True)
    (tmp_path / "page.py").write_text("print('\\f', end='')\n".join(codes), "utf-8")
    done = run(tmp_path / "page.py")
    assert done.returncode == 0, done.stderr
    for printed, expected in zip(done.stdout.split("\f"), shown, strict=True):
        assert not expected or printed == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_quickstart():
    assert "SHD 0" in run(ROOT / "examples" / "quickstart.py").stdout


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("rain,wet mud", "{a},{b}", []),
        ('\ufeff"rain";"wet mud"', "{a};{b}", []),
        (",rain,wet mud,", "{i},{a},{b},", []),
        ("Plot 7\nsite\train\twet mud", "north\t{a}\t{b}", ["--skip-rows", "1", "--drop", "site"]),
    ],
)
def test_the_csv_example(header, row, options, tmp_path, rng):
    rows = [row.format(i=i, a=a, b=2 * a + b) for i, (a, b) in enumerate(rng.uniform(size=(5000, 2)))]
    (tmp_path / "table.csv").write_text("\n".join([header, *rows]), "utf-8")
    printed = run(ROOT / "examples" / "discover.py", tmp_path / "table.csv", *options).stdout
    assert re.match(r"CausalGraph with 2 nodes and 1 edge\n  rain -> wet mud   \+(2|1\.9)", printed)


def test_the_csv_example_does_the_whole_job(tmp_path, rng):
    rows = [
        f'r{i};"{1000 * a + 5000:,.1f}";{"?" if i == 3 else 2 * a + b};{i % 3}'
        for i, (a, b) in enumerate(rng.uniform(size=(1000, 2)))
    ]
    (table := tmp_path / "table.csv").write_text("\n".join(["id;=rain;mud;site", *rows]), "utf-8")
    refused = run(ROOT / "examples" / "discover.py", table)
    assert refused.returncode and "--thousands" in refused.stderr and "--na-values" in refused.stderr
    flags = "--thousands , --na-values ? --nan-policy omit --categories site --given site --tiers =rain mud"
    outputs = [
        "--bootstrap",
        "5",
        "--effect",
        "=rain",
        "mud",
        "--plot",
        tmp_path / "graph.png",
        "--output",
        tmp_path / "edges.csv",
    ]
    printed = run(ROOT / "examples" / "discover.py", table, *flags.split(), *outputs).stdout
    assert "Left out 'id'" in printed and re.search(r"Effect of =rain on mud: \+0\.00(19|2)", printed)
    assert (
        "\n'=rain,mud," in (tmp_path / "edges.csv").read_text("utf-8") and (tmp_path / "graph.png").exists()
    )


@pytest.mark.parametrize(
    ("top", "skip"),
    [
        ("#plot\nrain,mud", 1),
        ("# site: a, b\n#\n\nrain,mud", 3),
        ("# Plot 7\n# rain,mud", 1),
        ("# rain,mud", 0),
    ],
)
def test_the_csv_example_names_the_rows_to_skip(top, skip, tmp_path, rng):
    rows = [f"{a},{2 * a + b}" for a, b in rng.uniform(size=(500, 2))]
    (table := tmp_path / "table.csv").write_text("\n".join([top, *rows]), "utf-8")
    done = run(ROOT / "examples" / "discover.py", table)
    if skip:
        assert done.returncode and f"Pass --skip-rows {skip} " in done.stderr
        done = run(ROOT / "examples" / "discover.py", table, "--skip-rows", str(skip))
    assert "rain -> mud" in done.stdout


def test_the_csv_example_can_keep_far_cells(tmp_path, rng):
    rows = [f"{a},{2 * a + b}" for a, b in rng.uniform(size=(500, 2))]
    (table := tmp_path / "table.csv").write_text("\n".join(["rain,mud", "0.5,9999", *rows]), "utf-8")
    command = [ROOT / "examples" / "discover.py", table, "--tiers", "rain", "mud", "--effect", "rain", "mud"]
    done = run(*command)
    assert "Pass --keep-cells to keep them" in done.stderr and "robust=" not in done.stderr
    assert "Rows used: 500, with 1 lost" in done.stdout
    done = run(*command, "--keep-cells")
    assert "set aside" not in done.stdout + done.stderr and "Rows used: 501" in done.stdout


def test_the_csv_example_reads_none_as_a_label(tmp_path, rng):
    rows = [
        f"{['None', 'Mild', 'Severe'][i % 3]},{i % 3 + noise}"
        for i, noise in enumerate(rng.uniform(size=600))
    ]
    (table := tmp_path / "table.csv").write_text("\n".join(["pain,dose", *rows]), "utf-8")
    assert "Read 'None' in 'pain' as missing" in run(ROOT / "examples" / "discover.py", table).stdout
    flags = "--categories pain --tiers pain dose --effect pain dose --levels None Severe"
    printed = run(ROOT / "examples" / "discover.py", table, *flags.split()).stdout
    assert re.search(r"Effect of pain.* on dose: \+(2|1\.9)", printed)
