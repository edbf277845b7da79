import logging

import pytest
from django.core.exceptions import RequestAborted

from rabisite.runtime.logs import OutageFilter


@pytest.mark.parametrize(("error", "is_logged"), [(RequestAborted(), False), (KeyError(), True)])
def test_a_browser_that_leaves_is_no_error(error, is_logged):
    record = logging.makeLogRecord({"name": "asyncio", "exc_info": (type(error), error, None)})
    assert OutageFilter().filter(record) == is_logged
