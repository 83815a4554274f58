import pytest
from support.history import History


@pytest.mark.parametrize("seed", range(100, 120))
def test_nothing_is_lost_or_wrongly_called_right_in_250_steps(bt, seed):
    """5,000 steps in all."""
    History(bt, seed).run(steps=250)
