import sys
from importlib.util import find_spec

import pytest
from cli_helpers import run_process


@pytest.mark.skipif(not find_spec("triton"), reason="requires the chronos extra on Linux")
def test_a_command_that_imported_triton_exits_with_no_warning(tmp_path):
    script = "from foreproof.core import terminal; terminal.configure_garbage_collector(); import triton"
    assert run_process(tmp_path, sys.executable, "-c", script).stderr == ""
