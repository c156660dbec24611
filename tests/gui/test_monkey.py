import pytest

from tests.support.monkey import Monkey


# QTest logs this warning when a drag leaves the window.
@pytest.mark.qt_log_ignore("Mouse event at .* occurs outside target window", extend=True)
@pytest.mark.parametrize("seed", [1])
def test_views_match_model_after_random_actions(driver, tmp_path, seed):
    monkey = Monkey(driver, seed, tmp_path)
    try:
        monkey.run(200)
    finally:
        monkey.stop()
        print(*monkey.recent_actions, sep="\n")
    assert monkey.check_count == 200
