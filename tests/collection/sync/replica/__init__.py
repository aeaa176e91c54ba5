import pytest

pytest.register_assert_rewrite("tests.collection.sync.replica.devices")
