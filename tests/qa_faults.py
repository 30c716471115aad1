"""The short form of the fault campaign: each kind of fault once."""

import sys

import pytest

from helpers import ROOT, can_unshare, needs, run


@needs("ip")
@pytest.mark.skipif(not can_unshare("-nm"), reason="no namespaces can be made")
def test_no_fault_hides_an_attack_loses_a_byte_or_spoils_a_counter(fake_driver):
    done = run([sys.executable, ROOT / "benchmarks" / "faults.py"], 9, 1, timeout=500)
    assert done.stdout.endswith("0 failures in 9 faults\n"), done.stdout + done.stderr
