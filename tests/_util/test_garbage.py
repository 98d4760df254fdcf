import subprocess
import sys

SCRIPT = """
import gc
from evalkit._util import garbage

class Cycle:
    def __init__(self):
        self.own = self

def count_most_alive():
    under_way, most = [], 0
    for n in range(24):
        under_way = [Cycle() for _ in range(30_000)]
        most = max(most, sum(type(each) is Cycle for each in gc.get_objects()))
    return most

before = gc.get_threshold()
with garbage.collecting_promptly():
    assert (gc.get_threshold(), gc.get_freeze_count()) == (before, 0)
garbage.collect_rarely()
rarely = count_most_alive()
gc.collect()
with garbage.collecting_promptly():
    promptly = count_most_alive()
assert promptly < 0.7 * rarely, (promptly, rarely)
assert gc.get_freeze_count() == 0
"""


def test_cycles_go_sooner_during_a_run_but_a_callers_settings_stay():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
