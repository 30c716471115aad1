import os
import sys

from helpers import ROOT, needs, run


@needs("cmake")
def test_the_commands_and_ctest_use_the_active_environments_python(tmp_path):
    done = run(["cmake", "-S", ROOT, "-B", tmp_path], env=os.environ | {"VIRTUAL_ENV": sys.prefix})
    assert done.returncode == 0, done.stderr
    python = f"{sys.prefix}/bin/python3"
    assert (tmp_path / "stage" / "bin" / "rff").read_text().startswith(f"#!{python}\n")
    assert f'"{python}" "-m" "pytest"' in (tmp_path / "tests" / "CTestTestfile.cmake").read_text()
