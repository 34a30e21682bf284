# Each target does its own set-up in .venv. Choose another Python with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check $(INSTALL_OPTIONS)
GDSCRIPT := integrations/godot tests/integrations/godot benchmarks/godot .ci docs/pictures

.PHONY: demo test lint docs reference bench pictures dist bundle kernel-list blender-addon
.DELETE_ON_ERROR:

demo: .venv/core.installed
	@$(BIN)/python -m keeneye run heist --out out/demo
	@echo "Open out/demo/run.gif to watch the heist, with each guard's view and meter."

test: .venv/test.installed
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/gdlint $(GDSCRIPT)
	$(BIN)/gdformat --check $(GDSCRIPT)

docs: .venv/docs.installed
	$(BIN)/python docs/reference/generate.py --check
	$(BIN)/zensical build --clean --strict
	@echo "Open build/site/index.html."

reference: .venv/docs.installed
	$(BIN)/python docs/reference/generate.py

bench: .venv/bench.installed
	$(BIN)/python -m benchmarks

pictures: .venv/core.installed
	$(BIN)/python docs/pictures/animate.py

dist: .venv/dist.installed
	$(BIN)/python -m shipping.wheel

bundle: .venv/dist.installed
	$(BIN)/python -m shipping.bundle

blender-addon: .venv/core.installed
	$(BIN)/python -m shipping.blender_addon

kernel-list: .venv/core.installed
	$(BIN)/python -m shipping.kernel_list

.venv/created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("keeneye needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/core.installed: pyproject.toml .venv/created
	$(BIN)/python $(INSTALL) --editable .
	@touch $@

# Blender as a Python module, for the tests. It needs Python 3.11, and an older NumPy than keeneye.
.venv/blender/ready: .venv/created
	$(PYTHON) -m venv .venv/blender
	.venv/blender/bin/python $(INSTALL) 'bpy==4.5.*'
	@touch $@

# One stamp for each extra of pyproject.toml.
.venv/%.installed: pyproject.toml .venv/created
	$(BIN)/python $(INSTALL) --editable '.[$*]'
	@touch $@
