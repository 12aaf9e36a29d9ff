import json
import subprocess
import sys

import pytest

from nodes.research.tools import reply_limiter


@pytest.mark.parametrize("huge", ['{"id": 7, "result": "%s"}', '{"result": "%s", "id": 7}'])
def test_a_message_past_the_limit_becomes_an_error_for_its_request(huge):
    server = f"print({huge!r} % ('x' * 5000)); print('{{}}')"

    done = subprocess.run(
        [sys.executable, "-P", reply_limiter.__file__, "1000", "too large", sys.executable, "-c", server],
        capture_output=True,
    )

    refusal, following = map(json.loads, done.stdout.splitlines())
    assert (refusal["id"], refusal["error"]["message"], following) == (7, "too large", {})
