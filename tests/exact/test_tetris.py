import numpy as np
import pytest
from numpy.testing import assert_allclose

from o2o.errors import O2OError
from o2o.exact import tetris
from o2o.exact.function_classes import LinearClass
from o2o.exact.lsvi import LSVIUCB
from o2o.exact.online import with_data
from o2o.exact.pooled_fit import PooledFit
from o2o.exact.sampled_lsvi import SampledLSVIUCB, played_features
from tests.exact.problems import rng, small_linear, uniform


def bits(picture):
    """Rows from the top down, apart by a slash."""
    cells = "".join(reversed(picture.split("/")))
    return sum(1 << index for index, cell in enumerate(cells) if cell == "#")


@pytest.fixture(scope="module")
def game():
    return tetris.Tetris(horizon=40)


@pytest.fixture(scope="module")
def sample(game):
    return game.uniform_episode(2000, rng())


@pytest.mark.parametrize(
    ("board", "piece", "column", "after", "pushed_out"),
    [
        ("....../......", "#./##", 1, ".#..../.##...", 0),
        ("....../.#....", "##/#.", 0, "##..../##....", 0),  # it hooks over
        ("....../####..", "#./##", 4, "....../....#.", 0),  # a row clears
        ("####../####..", "##/##", 4, "....../......", 0),
        ("....../#.....", "##/##", 0, "##..../##....", 1),
        ("#...../#....#", "#./#.", 0, "#...../#.....", 2),
        ("#...../......", "../#.", 0, "#...../#.....", 1),  # it can't reach the hole
    ],
)
def test_a_drop(board, piece, column, after, pushed_out):
    boards, rows = tetris.drop(np.array([bits(board)]), bits(piece), column)
    assert (boards.item(), rows.item()) == (bits(after), pushed_out)


def test_a_turned_piece_is_let_down():
    turns = {tetris.turned(bits("../##"), count) for count in range(4)}
    assert turns == {bits("../##"), bits("#./#."), bits(".#/.#")}


def test_the_board_numbers():
    """The heights are 2, 0, 2, 1, 1, 0, with a hole in the third column, and wells in the second and last."""
    assert tetris.board_numbers(np.array(bits("#.#.../#..##."))).tolist() == [2, 1, 2, -2, 2, -1, 0, -1]


def test_uniform_play_scores_its_exact_value_and_about_the_published_one(game, sample):
    exact = game.board_values(np.mean)[0, 0] / game.horizon
    assert sample.rewards.mean() == pytest.approx(exact, abs=0.01)
    assert exact == pytest.approx(-0.85, abs=0.02)


def test_the_features_are_a_projection_on_the_top_singular_vectors(game):
    sample = game.uniform_episode(50, rng())
    whole, top = (
        played_features(tetris.TetrisFeatures(sample, dimension=count), sample).reshape(-1, count)
        for count in (640, 60)
    )
    numbers = tetris.board_numbers(sample.states[:, :-1].ravel() // tetris.MASKS)
    assert_allclose(np.linalg.norm(whole, axis=1), np.linalg.norm(numbers, axis=1), atol=1e-9)
    assert_allclose(top.T @ top, np.diag(np.linalg.eigvalsh(whole.T @ whole)[:-61:-1]), atol=1e-8)


def test_sixty_directions_see_every_placement(sample):
    blind = [tetris.TetrisFeatures(sample, dimension=count).blind_placements for count in (60, 50)]
    assert blind == [0, 10]


def test_the_fast_product_is_the_plain_one(sample):
    features, states = tetris.TetrisFeatures(sample, dimension=70), sample.states[:3]
    weights = rng().normal(size=(3, 70))
    expected = np.einsum("tnad,td->tan", features.of_actions(states), weights)
    assert_allclose(features.dot(states, weights), expected, atol=1e-12)


def pooled_fit(game, features, episodes):
    generator = rng()
    data = [game.uniform_episode(2, generator) for _ in range(episodes)]
    return with_data(PooledFit(features=features, trials=2, ridge=0.01), data), data


def test_the_pooled_fit_is_ridge_regression_on_the_features(game, sample):
    features, states = tetris.TetrisFeatures(sample, dimension=90), sample.states[:2, 9]
    learner, data = pooled_fit(game, features, 10)
    x = np.concatenate([played_features(features, episode)[1] for episode in data])
    y = np.concatenate([episode.rewards[1] for episode in data])
    weights = np.linalg.solve(x.T @ x + 0.01 * np.eye(90), x.T @ y)
    assert_allclose(learner.q(states)[1], features.of_actions(states[1]) @ weights, atol=1e-8)


@pytest.mark.parametrize(("dimension", "low", "high"), [(400, -0.4, 0), (60, -2, -0.8)])
def test_the_pooled_fit_plays_well_only_with_enough_directions(game, sample, dimension, low, high):
    learner, generator = pooled_fit(game, tetris.TetrisFeatures(sample, dimension=dimension), 200)[0], rng()
    assert low < np.mean([game.rollout(learner.policy, 2, generator).rewards for _ in range(10)]) < high


class TableFeatures:
    def __init__(self, table):
        self.table, (_, self.actions, self.dimension) = table, table.shape

    def of_actions(self, states):
        return self.table[states]

    def dot(self, states, weights):
        return np.einsum("tnad,td->tan", self.table[states], weights)


def test_planning_at_the_stored_states_agrees_with_planning_at_all():
    mdp, shared = small_linear(), {"trials": 2, "horizon": 3, "ridge": 0.01}
    data = mdp.collect(uniform(mdp), episodes=25, trials=2, rng=rng())
    full = LSVIUCB(function_class=LinearClass(features=mdp.features, **shared), radius=1)
    sampled = SampledLSVIUCB(
        features=TableFeatures(mdp.features), capacity=25, radius=1, value_range=(0, 3), **shared
    )
    for part in (data[:2], data[2:]):  # the first is so small that values are clipped
        with_data(full, part), with_data(sampled, part)
        for stage, state in np.ndindex(3, 5):
            assert_allclose(sampled.q(stage, np.full(2, state)), full.plan.q[:, stage, state], atol=1e-8)
    with pytest.raises(O2OError, match="capacity is 25"):
        sampled.observe(data[0])
