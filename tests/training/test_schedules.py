import keras
import pytest

from kerasseg import warm_restarts


@pytest.mark.every_backend
def test_warm_restarts_hold_for_an_epoch_and_restart_at_10_30_and_70():
    schedule = warm_restarts(1e-3, range(24), epochs=150, batch_size=2)
    schedule = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(schedule))
    rates = [float(schedule(12 * epoch)) for epoch in range(150)]
    assert [epoch for epoch in range(1, 150) if rates[epoch] > rates[epoch - 1]] == [10, 30, 70]
    assert [rates[5], rates[20], rates[110]] == pytest.approx([(1e-3 + 1e-5) / 2] * 3)
    assert float(schedule(11)) == rates[0] == rates[70] == pytest.approx(1e-3)
