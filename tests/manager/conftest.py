import pytest

from rabisite import manager


@pytest.fixture(autouse=True)
async def _close_pool():
    yield
    await manager.close_pool()
