"""Find a causal graph in a CSV file whose first row names the columns."""

import argparse
import csv

import lingic
import pandas as pd


def read(arguments: argparse.Namespace) -> pd.DataFrame:
    options = {"sep": arguments.separator, "skiprows": arguments.skip_rows, "encoding": arguments.encoding}
    options |= {"engine": "python", "skipinitialspace": True, "header": None}
    # Read apart from the rows, since pandas would rename a repeated name or take a column for the index.
    names = (
        pd.read_csv(arguments.path, nrows=1, dtype=str, keep_default_na=False, **options).iloc[0].str.strip()
    )
    if pd.to_numeric(names, errors="coerce").notna().all():
        raise ValueError("the first row must name the columns, but it holds numbers")
    table = pd.read_csv(
        arguments.path, decimal=arguments.decimal, **options | {"header": 0, "names": names.index}
    )
    # A column without a name is a saved index, or what a trailing separator leaves.
    table = table.set_axis(names, axis=1).loc[:, (names != "").to_numpy()].dropna(how="all")
    if table.shape[1] < 2:
        raise ValueError("the first row must name two columns or more; see --skip-rows and --separator")
    return table.drop(columns=arguments.drop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--method", choices=["direct_lingam", "pc", "gin"], default="direct_lingam")
    parser.add_argument("--drop", nargs="+", default=[], metavar="COLUMN", help="columns to leave out")
    parser.add_argument("--nan-policy", choices=["raise", "omit"], default="raise")
    parser.add_argument("--separator", help="by default, taken from the first row")
    parser.add_argument("--decimal", default=".")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the column names")
    parser.add_argument("--encoding", default="utf-8-sig")
    arguments = parser.parse_args()
    try:
        table = read(arguments)
        graph = getattr(lingic, arguments.method)(table, nan_policy=arguments.nan_policy)
    except (OSError, LookupError, TypeError, ValueError, csv.Error) as error:
        parser.error(f"{arguments.path}: {error}. The options above say how to read the file")
    print(graph)
    if graph.weighted:
        print(f"\n{graph.check(table, nan_policy=arguments.nan_policy)}")


if __name__ == "__main__":
    main()
