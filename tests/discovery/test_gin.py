import lingic
import numpy as np
import pandas as pd
import pytest
from lingic import gin
from lingic.simulate import latent_model, sources


@pytest.mark.parametrize(
    ("shape", "least"),
    [({}, 0.8), ({"n_unrelated": 1}, 0.8), ({"n_indicators": 2}, 0.7), ({"first_latents": 2}, 0.35)],
)
def test_exact_clusters_and_order(shape, least, rng):
    found = []
    for noise in ["exponential", "laplace", "uniform"] * 30:
        data, truth = latent_model(1000, noise=noise, rng=rng, **shape)
        graph = gin(data)
        found.append((graph.clusters, graph.unclustered) == (truth.clusters, truth.unclustered))
    assert np.mean(found) >= least


@pytest.mark.parametrize("shape", [{}, {"first_latents": 2}])
def test_the_whole_graph(shape, rng):
    data, truth = latent_model(20_000, noise="exponential", rng=rng, **shape)
    assert lingic.compare(gin(data), truth).shd == 0


def test_reversed_blocks_of_two_indicators(rng):
    data, truth = latent_model(3000, n_indicators=2, noise="exponential", rng=rng)
    frame = pd.DataFrame(data)
    for blocks in (truth.clusters, truth.clusters[::-1]):
        assert gin(frame[[column for block in blocks for column in block]]).clusters == truth.clusters


def test_one_large_cluster_of_three_latents(rng):
    data = sources(2000, 3, rng=rng) @ rng.uniform(-2, 2, (3, 30)) + sources(2000, 30, rng=rng) / 2
    graph = gin(data)
    assert len(graph.latents) == 3 and len(graph.clusters[0]) >= 25


def test_independent_columns_are_unclustered(rng):
    graph = gin(sources(500, 6, rng=rng))
    assert graph.unclustered == tuple(range(6)) and not graph.latents


def test_latents_never_take_a_columns_name(rng):
    graph = gin(pd.DataFrame(latent_model(2000, 2, noise="exponential", rng=rng)[0]).add_prefix("L"))
    assert graph.latents == ("L6", "L7")


def test_a_callable_matches_the_built_in_test(rng):
    data, _ = latent_model(500, rng=rng)
    assert gin(data, test=lambda *columns: lingic.test(*columns)) == gin(data)


def test_holzinger_and_swineford(shared):
    clusters = gin(pd.read_csv(shared / "tables" / "holzinger_swineford.csv")).clusters
    abilities = [{(int(name[1]) - 1) // 3 for name in cluster} for cluster in clusters]
    assert sorted(map(tuple, abilities)) == [(0,), (1,), (2,)]
