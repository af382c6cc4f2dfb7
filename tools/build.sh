#!/usr/bin/env bash
# Generates the messages and installs the package into ./install.
set -eo pipefail
cd "$(dirname "$0")/.."
source env.sh

# CMake will not export numpy's headers from inside the source folder, where .venv is: build a copy.
rm -rf build/source && mkdir -p build/source
cp -a CMakeLists.txt package.xml config launch msg pointsea_ros scripts srv build/source
packages=(build/source)
python -c 'import tf2_msgs' 2>/dev/null || packages+=(tools/tf2_msgs)
colcon --log-base build/log build --event-handlers console_direct- --merge-install --paths "${packages[@]}" \
  --cmake-args -Wno-dev --no-warn-unused-cli -DBUILD_TESTING=OFF "-DPython3_EXECUTABLE=$PWD/.venv/bin/python"
