import os
import shutil
import subprocess
import sys

import numpy as np
from conftest import ROOT


def test_a_wheel_completes_a_file_with_its_own_weights(tmp_path, carton):
    source, site = tmp_path / "source", tmp_path / "site"
    left_out = shutil.ignore_patterns(".*", "build", "install", "runs", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, symlinks=True, ignore=left_out)
    pip = sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"
    subprocess.run([*pip, "--target", site, source], check=True)
    shutil.rmtree(source)
    assert (site / "pointsea_ros/io/interfaces/CompletedObject.msg").is_file()

    np.save(tmp_path / "in.npy", carton[0])
    script = "import pointsea_ros.cli as cli; print(cli.__file__); cli.main()"
    command = sys.executable, "-c", script, "complete", "in.npy", "-o", "out.npy"
    environment = os.environ | {"PYTHONPATH": str(site)}
    assert str(site) in subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert len(np.load(tmp_path / "out.npy")) >= 4096
