SHELL := bash
.PHONY: demo test test-oldest lint setup clean

# A sourced ROS registers pytest plugins that do not load in a current pytest.
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest
OLDEST := $(CURDIR)/.venv/oldest
NUMPY_TESTS := bags completer datasets files map mesh pipeline pointcloud2 scene segmenters tracking

demo: setup
	source env.sh && python examples/demo.py demo.png

test: setup
	source env.sh && $(PYTEST) $(ARGS)

# Humble and Jazzy come with numpy 1, and a fresh install with numpy 2.
test-oldest: setup
	.venv/bin/pip install --quiet --upgrade --target "$(OLDEST)" -r tools/requirements-oldest.txt
	source env.sh && PYTHONPATH="$(OLDEST):$$PYTHONPATH" NUMBA_CACHE_DIR="$(OLDEST)/kernels" \
		$(PYTEST) $(NUMPY_TESTS:%=tests/test_%.py)

lint: setup
	source env.sh && ruff check && ruff format --check && mypy

setup: install/.built

.venv/.installed: requirements.txt pyproject.toml $(wildcard tools/requirements-*) tools/install.sh
	tools/install.sh
	touch $@

install/.built: .venv/.installed CMakeLists.txt package.xml $(wildcard msg/* srv/* launch/*.py config/*)
	tools/build.sh
	touch $@

clean:
	rm -rf .venv build install
