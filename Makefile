SHELL := bash
.PHONY: demo test lint setup clean

demo: setup
	source env.sh && python examples/demo.py demo.png

# A sourced ROS registers pytest plugins that do not load in a current pytest.
test: setup
	source env.sh && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest $(ARGS)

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
