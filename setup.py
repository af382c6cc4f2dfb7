"""For pip. The metadata is in pyproject.toml, and colcon builds with CMakeLists.txt instead."""

from setuptools import setup

setup()
