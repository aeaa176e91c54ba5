import pytest

from tests.collection.sync.devices import DeviceFactory


@pytest.fixture
def network(tmp_path, empty_database, clock):
    """A `DeviceFactory`, under a fake clock."""
    factory = DeviceFactory(tmp_path, empty_database)
    yield factory
    for device in factory.devices:
        device.close()
