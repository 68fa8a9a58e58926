"""From a CSV file whose first row names the columns to a causal graph, its check, and an effect."""

import argparse
import csv
import re
import sys
import warnings
from itertools import islice, takewhile
from pathlib import Path

import lingic
import pandas as pd

#: What the library's messages call an option, and the flag for it here.
FLAGS = {
    r'nan_policy="omit"': "--nan-policy omit",
    r"Replace it with NaN, as .*? categorical dtype": "Name it in --na-values, or the column in --categories",
    r"(Convert it, as with|Strip its marks) .*? categorical dtype": (
        "See --na-values, --decimal, --thousands, --categories and --drop"
    ),
    r"give it a categorical dtype": "name it in --categories",
    r"Replace them with NaN": "Name them in --na-values",
    r"replace it with NaN and pass": "name it in --na-values and pass",
    r"lags= to direct_lingam or pc \(and unit= for a panel\)": "--lags (and --unit for a panel)",
    r"direct_lingam\(hidden=True\)": "--hidden",
    r'pc\(test="nonlinear"\)': "--method pc --test nonlinear",
    r"lingic\.discover": "--method discover",
    r"robust=False": "--keep-cells",
    r"given=": "--given",
    r"levels=\(start, end\)": "--levels START END",
    r"\. Drop '": ". Use --drop for '",
    r"Drop the repeats": "Use --drop-repeats",
}


def in_flags(message: object) -> str:
    text = str(message)
    for pattern, flag in FLAGS.items():
        text = re.sub(pattern, flag, text)
    return text


def refuse_comments(arguments: argparse.Namespace) -> None:
    """Lines with "#" above the table. If numbers follow at once, the last of them names the columns."""
    with arguments.path.open(encoding=arguments.encoding, errors="replace") as file:
        lines = [line.strip() for line in islice(file, 1000)]
    above = list(takewhile(lambda line: line.startswith("#") or not line, lines))
    comments = [place for place, line in enumerate(above) if line.startswith("#")]
    if not comments or len(above) == len(lines):
        return
    has_numbers = any(re.fullmatch(r"[+-]?[\d.]+", cell) for cell in re.split(r'[\s,;|"]', lines[len(above)]))
    if count := comments[-1] if has_numbers else len(above):
        raise ValueError(
            f'the file starts with "#" lines. Pass --skip-rows {count} to start at {lines[count][:40]!r}, '
            "or --skip-rows 0 if the first line names the columns"
        )


def read(arguments: argparse.Namespace) -> pd.DataFrame:
    options = {"sep": arguments.separator, "skiprows": arguments.skip_rows, "encoding": arguments.encoding}
    options |= {"engine": "python", "skipinitialspace": True, "header": None}
    if arguments.skip_rows is None:
        refuse_comments(arguments)
    try:
        # Read apart from the rows, since pandas would rename a repeated name or take a column for the index.
        names = (
            pd.read_csv(arguments.path, nrows=1, dtype=str, keep_default_na=False, **options)
            .iloc[0]
            .str.strip()
        )
        options |= {"header": 0, "names": names.index, "decimal": arguments.decimal}
        options |= {"thousands": arguments.thousands, "na_values": ["", *arguments.na_values]}
        table = pd.read_csv(arguments.path, **options)
        # pandas takes words such as None and NA for missing, though they may be labels.
        verbatim = pd.read_csv(arguments.path, keep_default_na=False, **options)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{error}. See --separator, --skip-rows and --encoding") from error
    for place, name in names.items():
        table[place] = with_words(name, table[place], verbatim[place], name in arguments.categories)
    if pd.to_numeric(names, errors="coerce").notna().all():
        raise ValueError("the first row must name the columns, but it holds numbers. See --skip-rows")
    # A column without a name is a saved index, or what a trailing separator leaves.
    table = table.set_axis(names, axis=1).loc[:, (names != "").to_numpy()]
    if table.shape[1] < 2 or not isinstance(table.index, pd.RangeIndex):
        raise ValueError(
            "the first row must name every column, and two or more. See --skip-rows and --separator"
        )
    if table.empty:
        raise ValueError("there are no rows under the column names")
    # With lags an empty row between others is a gap in time.
    table = table.loc[: table.last_valid_index()] if arguments.lags else table.dropna(how="all")
    return choose_columns(table, arguments)


def with_words(name: str, column: pd.Series, verbatim: pd.Series, is_category: bool) -> pd.Series:
    """Decides whether the words that pandas took for missing are labels, and says so."""
    words = ", ".join(map(repr, verbatim[column.isna()].dropna().unique()))
    if words and is_category:
        print(f"Read {words} in {name!r} as a label. If it means missing, name it in --na-values.")
        return verbatim
    if words and not pd.api.types.is_numeric_dtype(column):
        print(f"Read {words} in {name!r} as missing. If it is a label, name the column in --categories.")
    return column


def choose_columns(table: pd.DataFrame, arguments: argparse.Namespace) -> pd.DataFrame:
    conditions = [*arguments.given, *filter(None, [arguments.unit])]
    named = [*arguments.columns, *arguments.categories, *conditions, *arguments.effect]
    if unknown := [name for name in [*named, *arguments.drop] if name not in table]:
        raise ValueError(f"there is no column {unknown[0]!r}; the columns are {', '.join(map(repr, table))}")
    table = table.drop(columns=arguments.drop)
    if arguments.columns:
        table = table[list(dict.fromkeys([*arguments.columns, *conditions]))]
    table = table.astype({name: "category" for name in arguments.categories if name in table})
    for name, column in list(table.items()):
        if name not in named and (reason := no_measurement(column)):
            print(f"Left out {name!r}: {reason}.")
            table = table.drop(columns=name)
    return table.drop_duplicates() if arguments.drop_repeats else table


def no_measurement(column: pd.Series) -> str:
    values = column.dropna()
    if values.empty:
        return "it is empty"
    if pd.api.types.is_numeric_dtype(values):
        return "it numbers the rows" * bool(len(values) > 20 and (values.astype(float).diff()[1:] == 1).all())
    # Numbers with a unit or a stray mark are measurements, and get an error instead.
    is_words = values.astype(str).str.match(r"\W*[^\W\d]|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}( |T|$)").mean() > 0.5
    is_varied = values.nunique() > min(50, max(len(values) / 2, 2)) or len(values) < len(column) / 4
    return "it looks like remarks, identifiers or dates" * bool(is_words and is_varied)


def write(result: lingic.CausalGraph | lingic.BootstrapResult, path: Path) -> None:
    if path.suffix == ".json":
        result.save(path)
    elif path.suffix == ".dot":
        path.write_text(getattr(result, "graph", result).to_dot(), "utf-8")
    else:
        edges = result.to_pandas()
        for end in ("cause", "effect"):
            # A spreadsheet would run such a name as a formula.
            edges[end] = edges[end].astype(str).str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
        edges.to_csv(path, index=False, encoding="utf-8-sig")


def analyse(arguments: argparse.Namespace) -> None:
    name = arguments.method or ("direct_lingam" if arguments.hidden else "discover")
    table, method = read(arguments), getattr(lingic, name)
    # The graph remembers these for its check and its fit.
    options = {"given": arguments.given, "robust": not arguments.keep_cells}
    options["nan_policy"] = arguments.nan_policy or method.__kwdefaults__["nan_policy"]
    if arguments.tiers:
        options["knowledge"] = lingic.Knowledge(tiers=[tier.split(",") for tier in arguments.tiers])
    options |= {
        key: value for key in ("lags", "unit", "hidden", "test") if (value := getattr(arguments, key))
    }
    if unknown := [key for key in options if key not in method.__kwdefaults__]:
        raise ValueError(f"--method {name} does not take --{unknown[0].replace('knowledge', 'tiers')}")
    result = (
        lingic.bootstrap(table, method, n_resamples=arguments.bootstrap, **options)
        if arguments.bootstrap
        else method(table, **options)
    )
    graph = getattr(result, "graph", result)
    print(graph, in_flags(graph.check(table)), *[result] * bool(arguments.bootstrap), sep="\n\n")
    if arguments.effect:
        labels = graph.labels.get(arguments.effect[0])
        by_text = {str(label): label for label in labels.values} if labels else {}
        levels = arguments.levels and [
            by_text.get(level, level) if labels else float(level) for level in arguments.levels
        ]
        print(f"\n{graph.fit(table).effect(*arguments.effect, levels=levels, lag=arguments.effect_lag)}")
    if arguments.plot:
        graph.plot().figure.savefig(arguments.plot, dpi=150)
    if arguments.output:
        write(result, arguments.output)


def parse() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./run example discover", description=__doc__)
    names = {"nargs": "+", "default": [], "metavar": "COLUMN"}
    parser.add_argument("path", type=Path)
    add = parser.add_argument_group("reading").add_argument
    add("--columns", **names, help="use only these")
    add("--drop", **names, help="leave these out")
    add("--categories", **names, help="read these as unordered labels, even None and NA")
    add("--drop-repeats", action="store_true", help="keep one of each repeated row")
    add(
        "--na-values",
        nargs="+",
        default=[],
        metavar="MARK",
        help="further marks for missing, such as ? or -999",
    )
    add("--nan-policy", choices=["raise", "omit"], help="by default, omit for discover and else raise")
    add("--keep-cells", action="store_true", help="neither set aside nor clip far-out cells")
    add("--separator", help="by default, taken from the first row")
    add("--decimal", default=".")
    add("--thousands")
    add("--skip-rows", type=int, help="lines above the column names")
    add("--encoding", default="utf-8-sig")
    add = parser.add_argument_group("discovery").add_argument
    add("--method", choices=["discover", "direct_lingam", "pc", "gin"], help="by default, discover")
    add("--test", help="for pc and gin")
    add("--given", **names, help="adjust for these, which are then no nodes")
    add("--tiers", nargs="+", metavar="A,B", help="groups of columns; a later one cannot cause an earlier")
    add("--lags", type=lambda text: text if text == "auto" else int(text), default=0, metavar="N|auto")
    add("--unit", metavar="COLUMN", help="says whose series each row belongs to")
    add("--hidden", action="store_true", help="allow hidden common causes, with direct_lingam")
    add("--bootstrap", type=int, nargs="?", const=200, metavar="N", help="resample this often (200)")
    add = parser.add_argument_group("answers").add_argument
    add("--effect", nargs=2, default=[], metavar=("CAUSE", "EFFECT"))
    add("--levels", nargs=2, metavar=("START", "END"), help="of the cause; a category needs them")
    add("--effect-lag", type=int, default=0, metavar="N", help="the response this many steps later")
    add("--plot", type=Path, metavar="FILE", help="a picture: .png, .svg or .pdf")
    add("--output", type=Path, metavar="FILE", help=".json for lingic.load, .csv or .dot")
    return parser


def main() -> None:
    arguments = parse().parse_args()
    warnings.showwarning = lambda message, *_: print(f"Warning: {in_flags(message)}", file=sys.stderr)
    try:
        if arguments.output and arguments.output.suffix not in (".json", ".csv", ".dot"):
            raise ValueError("--output must end in .json, .csv or .dot")
        if arguments.output and arguments.output.exists() and arguments.output.samefile(arguments.path):
            raise ValueError("--output would overwrite the data")
        analyse(arguments)
    except (OSError, LookupError, TypeError, ValueError) as error:
        sys.exit(f"{arguments.path}: {in_flags(error)}")


if __name__ == "__main__":
    main()
