"""Rerun the experiments of the LiNGIC and SCIT papers. A full run also redraws docs/images/paper-*.png.

python benchmarks/papers.py [--quick] [--sachs PATH] [section ...]
"""

from common import main
from paper_lingic import power, sachs, sachs_real
from paper_networks import networks, networks_lingam
from paper_scit import cases, small_graphs, timings

if __name__ == "__main__":
    main(
        power,
        sachs,
        sachs_real,
        cases,
        timings,
        small_graphs,
        networks,
        networks_lingam,
        sachs="a CSV file of the real Sachs rows, headed by pgmpy's node names (Raf, Mek, Plcg, ...)",
    )
