import json
import pickle

import numpy as np
import pytest

from assessment.messages.optimizer import encode_notices
from courses.utils.stored_messages import render_message
from optimizer import notices
from tests.support.messages import ParameterRecorder


@pytest.mark.parametrize("count", [0, 1, 2])
def test_stored_notice_renders_as_the_optimizer_words_it(count):
    for notice_type in notices.NOTICE_TYPES:
        parameters = ParameterRecorder(np.int64(count), count=np.int64(count))
        assert notice_type.template % parameters
        notice = pickle.loads(pickle.dumps(notice_type(**parameters)))
        (message,) = json.loads(json.dumps(encode_notices({"notes": (notice,)})))["notes"]
        assert (message["code"], render_message(message)) == (notice_type.code, notice)


def test_nested_notices_keep_their_codes():
    changes = [notices.NO_GROUPS(), notices.GROUP_COUNT(count=1, number=1)]
    message = encode_notices(notices.join_notices(changes, notices.CONJUNCTION))
    assert render_message(message) == "no groups and 1 group"
    assert message["parameters"]["second"]["code"] == "infeasible.group_count"
