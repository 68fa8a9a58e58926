"""The adapters, inside the real libraries."""

import inspect
import pickle
import sys
from functools import partial

import lingam
import lingic
import numpy as np
import pandas as pd
import pytest
from causallearn.graph.SHD import SHD
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from dowhy import CausalModel, gcm
from dowhy.gcm.falsify import falsify_graph
from lingic import CausalGraph
from lingic.integrations import causal_learn
from lingic.integrations.dowhy import independence_test
from lingic.integrations.lingam import hsic_test_gamma, patch
from lingic.integrations.pgmpy import CITest
from lingic.simulate import linear_model, sources
from pgmpy import estimators, metrics
from pgmpy.base import DAG
from pgmpy.causal_discovery import PC
from pgmpy.ci_tests import Pearsonr

EDGES = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")]
TRUTH = CausalGraph.from_edges(EDGES, "abcde")
REGISTERED = {"lingic": lingic.test, "lingic_combined": lingic.combined_test, "scit": lingic.scit}


@pytest.fixture
def data():
    return linear_model(TRUTH, 600, "uniform", weights=(0.7, 1), rng=1)[0]


@pytest.fixture
def frame(data):
    return pd.DataFrame(data, columns=TRUTH.nodes)


@pytest.fixture(autouse=True)
def _registered():
    causal_learn.register()


def copied(value):
    return pickle.loads(pickle.dumps(value))


def test_a_peer_is_imported_only_when_needed(run_python):
    code = """
import sys
def peers():
    return sorted({"causallearn", "dowhy", "lingam", "pgmpy"} & set(sys.modules))
import lingic.integrations
lingic.integrations.dowhy, lingic.integrations.lingam, lingic.integrations.pgmpy
print(peers(), hasattr(lingic.integrations, "tetrad"))
lingic.integrations.causal_learn.register()
print(peers())
"""
    assert run_python(code).splitlines() == ["[] False", "['causallearn']"]


class TestCausalLearn:
    @pytest.mark.parametrize("name", REGISTERED)
    def test_pvalues_are_the_public_tests(self, data, name):
        test = copied(CIT(data, name))
        for x, y, given in [(0, 1, []), (0, 3, [2]), (1, 4, [0, 3])]:
            expected = REGISTERED[name](data[:, x], data[:, y], data[:, given]).pvalue
            assert test(np.int64(x), y, tuple(given)) == pytest.approx(expected)
        assert test(0, 1) == test(0, 1, ())

    @pytest.mark.parametrize("name", REGISTERED)
    def test_pc(self, data, name):
        found = copied(pc(data, 0.01, name, show_progress=False))
        assert causal_learn.from_graph(found.G, "abcde") == TRUTH

    @pytest.mark.parametrize("name", REGISTERED)
    def test_fci(self, data, name):
        _, edges = fci(data, name, 0.01, show_progress=False)
        assert sorted(map(str, edges)) == ["X1 o-> X3", "X2 o-> X3", "X3 --> X4", "X4 --> X5"]

    @pytest.mark.parametrize("name", REGISTERED)
    def test_cdnod(self, name):
        domain = np.repeat([0, 1], 300)[:, None]
        x, y = sources(600, 2, "uniform", rng=0).T
        x = x + 2 * domain[:, 0]
        found = cdnod(np.column_stack([x, x + y]), domain, 0.01, name, show_progress=False)
        assert sorted(map(str, found.G.get_graph_edges())) == ["X1 --> X2", "X3 --> X1"]

    def test_finds_the_edge_that_cancelling_paths_hide(self):
        u, v = sources(600, 2, "uniform", rng=0).T
        data = np.column_stack([u + v, u - v])
        found = [pc(data, 0.01, name, show_progress=False).G for name in ("fisherz", "lingic_combined")]
        assert [graph.get_num_edges() for graph in found] == [0, 1]

    def test_options_reach_the_test(self, data):
        assert copied(CIT(data, "scit", n_resamples=19))(2, 3) == 1 / 20
        with pytest.raises(TypeError, match="gama"):
            pc(data, 0.01, "scit", show_progress=False, gama=2)

    def test_missing_values(self, data):
        data[0, 4] = np.nan
        with pytest.raises(ValueError, match=r"missing .* column 4"):
            CIT(data, "lingic")
        assert CIT(data, "lingic", nan_policy="omit")(0, 1) == CIT(data[1:], "lingic")(0, 1)

    def test_refuses_the_disk_cache(self, data, tmp_path):
        with pytest.raises(ValueError, match="cache_path"):
            pc(data, 0.01, "lingic", cache_path=str(tmp_path / "cache.json"))

    def test_graphs_keep_their_directions(self):
        graph = CausalGraph.from_edges([("b", "a"), ("b", "c"), ("c", "b")], "abcd")
        converted = causal_learn.to_graph(graph)
        assert converted.graph.tolist() == [[0, 1, 0, 0], [-1, 0, -1, 0], [0, -1, 0, 0], [0, 0, 0, 0]]
        assert causal_learn.from_graph(converted) == graph

    def test_graphs_of_an_array_match_by_name(self, data):
        theirs = pc(data, 0.01, "lingic_combined", show_progress=False).G
        assert SHD(causal_learn.to_graph(lingic.pc(data, alpha=0.01)), theirs).get_shd() == 0

    def test_latents_are_marked(self):
        _, truth = lingic.simulate.latent_model(10, rng=0)
        nodes = causal_learn.to_graph(truth).get_nodes()
        assert [str(node) for node in nodes if node.get_node_type().name == "LATENT"] == list(truth.latents)
        assert causal_learn.from_graph(causal_learn.to_graph(truth)).latents == truth.latents

    def test_the_missing_value_search_is_refused(self, data):
        with pytest.raises(ValueError, match="mvpc=True does not work"):
            pc(data, 0.01, "lingic", mvpc=True, nan_policy="omit")

    def test_graphs_that_do_not_convert(self, data):
        with pytest.raises(ValueError, match=r"unlike \('X1', 'X3'\), \('X2', 'X3'\)$"):
            causal_learn.from_graph(fci(data, "lingic", 0.01, show_progress=False)[0])
        bidirected = causal_learn.to_graph(CausalGraph.from_edges([("a", "b")]))
        bidirected.graph[0, 1] = 1
        assert causal_learn.from_graph(bidirected) == CausalGraph.from_edges([], confounded=[("a", "b")])
        with pytest.raises(ValueError, match="must differ"):
            causal_learn.to_graph(CausalGraph.from_edges([(0, "X1")]))
        for convert in (causal_learn.to_graph, causal_learn.from_graph):
            with pytest.raises(TypeError, match="got ndarray"):
                convert(np.eye(2))


class TestPgmpy:
    @pytest.mark.parametrize(
        "options",
        [
            {"variant": "orig"},
            {"variant": "stable"},
            {"variant": "parallel", "n_jobs": 2},
            {"variant": "stable", "orient_rule": "pvalue"},
            {"variant": "stable", "orient_rule": "effect"},
        ],
        ids=str,
    )
    def test_pc(self, frame, options):
        search = PC(ci_test=copied(CITest(frame)), significance_level=0.01, show_progress=False, **options)
        assert sorted(search.fit(frame).causal_graph_.edges) == EDGES

    @pytest.mark.filterwarnings("ignore::FutureWarning")
    def test_older_pc_which_passes_extra_keywords(self, frame):
        found = estimators.PC(frame).estimate("stable", CITest(frame), show_progress=False)
        assert sorted(found.edges) == EDGES

    def test_pc_on_an_array(self, data):
        search = PC(ci_test=CITest(data), significance_level=0.01, show_progress=False)
        assert sorted(search.fit(data).causal_graph_.edges)[-1] == ("x3", "x4")

    @pytest.mark.filterwarnings("ignore::FutureWarning")
    def test_expert_in_loop(self, frame):
        found = estimators.ExpertInLoop(frame).estimate(
            ci_test=CITest(frame), orientation_fn=lambda *pair: tuple(sorted(pair)), show_progress=False
        )
        assert set(EDGES) <= set(found.edges)

    def test_metrics(self, frame):
        test, wrong = CITest(frame), DAG([("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")])
        fisher_c = metrics.FisherC(ci_test=test, show_progress=False)
        assert fisher_c(frame, DAG(EDGES)) > 0.05 > fisher_c(frame, wrong)
        assert metrics.ImpliedCIs(ci_test=test, show_progress=False)(frame, DAG(EDGES)).shape == (6, 4)
        assert metrics.CorrelationScore(ci_test=test)(frame, DAG(EDGES)) == 1

    def test_edge_strengths_are_on_pgmpys_scale(self, frame):
        ours, theirs = (DAG(EDGES).edge_strength(frame, ci_test=make(frame)) for make in (CITest, Pearsonr))
        assert ours == pytest.approx(theirs)

    def test_results(self, frame):
        test = CITest(frame, test="lingic")
        expected = tuple(lingic.test(frame["a"], frame["d"], frame["c"]))
        assert test.run_test(X="a", Y="d", Z=["c"]) == (test.statistic_, test.p_value_)
        assert (test.statistic_, test.p_value_) == pytest.approx(expected)
        assert test("a", "d", ["c"], significance_level=test.p_value_) is True
        assert test.is_independent("a", "d") is False

    @pytest.mark.parametrize("labels", ["pqr", "qpr"])
    def test_the_effect_size_of_a_category(self, labels, rng):
        codes, (z, noise) = rng.integers(3, size=600), rng.uniform(size=(2, 600))
        y = (codes == 1) + z + noise
        test = CITest({"kind": np.array(list(labels))[codes], "y": y, "z": z})
        with_kind, without = (
            np.linalg.lstsq(np.column_stack([z, columns]), y, rcond=None)[1][0]
            for columns in (np.eye(3)[codes], np.ones(600))
        )
        assert test("kind", "y", ["z"], boolean=False)[0] == pytest.approx((1 - with_kind / without) ** 0.5)

    def test_it_owns_its_table(self, data):
        expected, test = CITest(data.copy()).run_test(0, 2), CITest(data)
        data[:, 2] = data[::-1, 2]
        assert test.run_test(0, 2) == pytest.approx(expected)

    def test_each_query_is_computed_once(self, frame):
        asked = []
        test = CITest(frame, test=lambda *columns: asked.append(columns) or 0.5)
        test("a", "b", ["c", "d"]), test("b", "a", ("d", "c"), 0.01), test.run_test("a", "b", {"c", "d"})
        assert len(asked) == 1

    def test_scit_resolves_a_small_level(self, frame):
        test = CITest(frame[:100], test="scit")
        test.run_test("c", "d")
        assert not test("c", "d", significance_level=0.001)

    @pytest.mark.parametrize(
        ("arguments", "error", "message"),
        [
            (("a", "z"), ValueError, "no column is named 'z'"),
            (("a", "a"), ValueError, "must not share"),
            (("a", "b", ["a"]), ValueError, "must not share"),
            (("a", "b", "cd"), TypeError, "list of columns"),
            (("a", "b", [], 5), ValueError, "significance_level"),
        ],
    )
    def test_bad_queries(self, frame, arguments, error, message):
        with pytest.raises(error, match=message):
            CITest(frame)(*arguments)

    def test_bad_tables(self, frame):
        with pytest.raises(TypeError, match="'kind' holds text"):
            CITest(frame.assign(kind="1 kg"))
        with pytest.raises(ValueError, match="test must be one of"):
            CITest(frame, test="kci")


class TestDowhy:
    BOTH = dict.fromkeys(["independence_test", "conditional_independence_test"], independence_test)
    WRONG = CausalGraph.from_edges([("c", "a"), ("c", "b"), ("d", "c"), ("e", "d")])

    def test_falsify_graph(self, frame):
        options = {"n_permutations": 20, "n_jobs": 1, "show_progress_bar": False, **copied(self.BOTH)}
        shuffled = CausalGraph.from_edges([("a", "e"), ("d", "e"), ("e", "b"), ("b", "c")])
        gcm.util.general.set_random_seed(0)
        assert not falsify_graph(TRUTH.to_networkx(), frame, **options).falsified
        assert falsify_graph(shuffled.to_networkx(), frame, **options).falsified

    def test_refute_causal_structure(self, frame):
        verdicts = [
            gcm.refute_causal_structure(graph.to_networkx(), frame, **self.BOTH)[0].name
            for graph in (TRUTH, self.WRONG)
        ]
        assert verdicts == ["NOT_REJECTED", "REJECTED"]

    @pytest.mark.parametrize(("graph", "verdict"), [(TRUTH, "NOT_REJECTED"), (WRONG, "REJECTED")])
    def test_refute_invertible_model(self, frame, graph, verdict):
        model = gcm.InvertibleStructuralCausalModel(graph.to_networkx())
        for node, parents in model.graph.in_degree:
            linear = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
            model.set_causal_mechanism(node, linear if parents else gcm.EmpiricalDistribution())
        gcm.fit(model, frame)
        assert gcm.refute_invertible_model(model, frame, independence_test, 0.01).name == verdict

    @pytest.mark.filterwarnings("ignore:1 variables are assumed unobserved")
    def test_causal_model_sees_a_hidden_cause(self, rng):
        graph = CausalGraph.from_edges([("z", "x", 1.0), ("x", "y", 0.5)], confounded=[("x", "y")])
        data, _ = linear_model(graph, 5000, weights=(1, 1), rng=rng)
        model = CausalModel(pd.DataFrame(data, columns=graph.nodes), "x", "y", graph.to_networkx())
        estimand = model.identify_effect()
        assert estimand.estimands["backdoor"] is None
        assert model.estimate_effect(estimand, "iv.instrumental_variable").value == pytest.approx(
            0.5, abs=0.06
        )

    def test_digits_in_a_categorical_are_labels(self, rng):
        codes, (x, y) = rng.integers(3, size=400), rng.uniform(size=(2, 400))
        graph = CausalGraph.from_edges([("site", "x"), ("site", "y"), ("x", "y")], ["site", "x", "y", "w"])
        frame = pd.DataFrame({"x": x + (codes == 1), "y": x + y - (codes == 1), "w": rng.uniform(size=400)})
        digits, letters = (
            gcm.refute_causal_structure(
                graph.to_networkx(), frame.assign(site=pd.Categorical.from_codes(codes, labels)), **self.BOTH
            )
            for labels in (["1", "2", "3"], ["a", "b", "c"])
        )
        assert digits == letters

    def test_several_columns_are_tested_in_pairs(self, rng):
        x, y, z = np.split(sources(300, 7, rng=rng), [2, 5], axis=1)
        y[:, 2] += 0.2 * x[:, 1]
        smallest = min(lingic.hsic(a, b, z).pvalue for a in x.T for b in y.T)
        assert copied(partial(independence_test, test="hsic"))(x, y, z) == pytest.approx(6 * smallest)

    def test_single_columns_give_the_combined_test(self, data):
        x, y = data[:, 0], data[:, [1]]
        expected = pytest.approx(lingic.combined_test(x, y).pvalue)
        assert independence_test(x, y) == independence_test(x, y, data[:, []]) == expected

    def test_several_columns_keep_the_level(self, rng):
        pvalues = [
            independence_test(*np.split(sources(200, 6, rng=rng), [1, 4], axis=1)) for _ in range(1000)
        ]
        assert 0.02 < np.mean(np.array(pvalues) <= 0.05) < 0.07

    def test_several_columns_have_no_limit_on_rows(self, rng):
        x, y, z = sources(60_000, 3, rng=rng).T
        assert independence_test(x + y, np.column_stack([z, x - y])) < 1e-6

    def test_bad_input(self, data):
        x, y = data[:, 0], data[:, 1:3]
        with pytest.raises(ValueError, match="unequal lengths"):
            independence_test(x[1:], y)
        with pytest.raises(TypeError, match="text"):
            independence_test(x.astype(str), y)
        y[0, 0] = np.nan
        with pytest.raises(ValueError, match="y has 1 missing"):
            independence_test(x, y)
        assert independence_test(x, y, nan_policy="omit") == independence_test(x[1:], y[1:])


class TestLingam:
    @staticmethod
    def patched():
        return {
            name
            for name, module in sys.modules.items()
            if name.startswith("lingam.")
            and getattr(module, "hsic_test_gamma", lingam.hsic.hsic_test_gamma)
            is not lingam.hsic.hsic_test_gamma
        }

    def test_signature(self):
        ours, theirs = (
            [(parameter.name, parameter.default) for parameter in inspect.signature(test).parameters.values()]
            for test in (hsic_test_gamma, lingam.hsic.hsic_test_gamma)
        )
        assert ours[: len(theirs)] == theirs

    @pytest.mark.parametrize(("name", "test"), [("lingic", lingic.test), ("hsic", lingic.hsic)])
    def test_results(self, data, name, test):
        for x, y in [(data[:, 0], data[:, [1]]), (data[:, :2], data[:, 2])]:
            statistic, pvalue = test(x, y)
            assert copied(hsic_test_gamma)(x, y, "scott", test=name) == (600 * statistic, pvalue)

    @pytest.mark.parametrize("test", ["lingic", "hsic"])
    def test_models_find_the_graph_without_their_own_test(self, monkeypatch, test):
        # Skewed noise, because RCD gives up on a column that looks Gaussian, as sums of uniforms do.
        data = linear_model(TRUTH, 3000, "exponential", weights=(0.7, 1), rng=1)[0]
        monkeypatch.delattr(lingam.hsic, "get_gram_matrix")
        with patch(test=test):
            matrices = [
                lingam.RCD().fit(data).adjacency_matrix_,
                lingam.BottomUpParceLiNGAM().fit(data).adjacency_matrix_,
                *lingam.MultiGroupRCD(MLHSICR=False).fit(np.split(data, 2)).adjacency_matrices_,
            ]
        for matrix in matrices:
            assert CausalGraph.from_adjacency(matrix.T != 0, "abcde") == TRUTH

    def test_rcd_finds_a_confounder(self):
        graph = CausalGraph.from_edges([(2, 0, 1.0), (2, 1, 1.0)], range(3))
        with patch():
            model = lingam.RCD().fit(linear_model(graph, 3000, "uniform", rng=0)[0][:, :2])
        assert np.isnan(model.adjacency_matrix_[0, 1])

    def test_patch_leaves_nonlinear_models_and_restores(self):
        with patch():
            outer = lingam.rcd.hsic_test_gamma
            with patch(test="hsic"):
                assert lingam.rcd.hsic_test_gamma is not outer
            assert lingam.rcd.hsic_test_gamma is outer
            assert self.patched() == {"lingam.rcd", "lingam.multi_group_rcd", "lingam.bottom_up_parce_lingam"}
        assert not self.patched()
        with pytest.raises(ZeroDivisionError), patch():
            raise ZeroDivisionError
        assert not self.patched()

    def test_bad_options(self, data):
        with pytest.raises(ValueError, match="bw_method must be one of"):
            hsic_test_gamma(data[:, 0], data[:, 1], "median")
        with pytest.raises(ValueError, match="test must be one of"), patch(test="scit"):
            pass

    def test_blocks_may_end_in_any_order(self):
        first, second = patch(), patch(test="hsic")
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert lingam.rcd.hsic_test_gamma.keywords == {"test": "hsic"}
        second.__exit__(None, None, None)
        assert not self.patched()
