# `make demo` and `make test` need only a C++20 compiler and Python. The rest goes into .venv, and
# one CMake tree builds the kernels for both the C++ library and the Python package.

PYTHON ?= python3
VENV ?= .venv
VENV_FLAGS ?=
BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
SANITIZED_SET ?= $(shell grep -qw avx2 /proc/cpuinfo && echo avx2 || echo baseline)

export PATH := $(abspath $(VENV))/bin:$(PATH)
python := $(abspath $(VENV))/bin/python
configure := cmake -S . -B $(BUILD) -G Ninja -DPython_EXECUTABLE=$(python) \
	-DMATSTACK_BUILD_PYTHON=ON $(CMAKE_FLAGS)
# Each core has a worker, which the other workers' spinning threads would hold up.
pytest := env OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 \
	$(python) -m pytest -q -n $(JOBS) --dist worksteal
# Takes a build folder and more options. The report has to hold all the output, to show every skip.
ctest = env ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error $(2) \
	--output-junit ctest.xml --test-output-size-passed 10000000 && \
	$(python) tests/python/support/skips.py $(1)/ctest.xml
# Their few matrices of middling size would otherwise reach only the kernels for single matrices.
route_tests := $(patsubst %,tests/python/test_%.py,accuracy cholesky eig eigh failures hard_cases \
	layouts lu matmul polar qr rank sizes svd triangular)
other_instruction_sets := import matstack; config = matstack.show_config(mode="dicts"); \
	print(*set(config["instruction_sets"]) - {config["instruction_set"]})

# Recipes start tools through `env`, because make before 4.4 searches the PATH that it began with.
.PHONY: package demo docs wheels test test-cpp test-all test-asan test-tsan clean
.NOTPARALLEL:

# Afterwards, .venv/bin/python can import matstack.
package: $(VENV)/installed
	env $(configure)
	env cmake --build $(BUILD) -j $(JOBS) --target matstack_python
	echo $(abspath $(BUILD))/python > \
		"$$($(python) -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/matstack.pth"

demo: package
	$(python) examples/demo.py

docs: package
	$(python) -m pip install --quiet -r docs/requirements.txt
	$(python) -m sphinx -q -E -W -c docs . $(BUILD)/site

wheels:
	scripts/build-wheels.sh

test-cpp: package
	env $(configure) -DMATSTACK_BUILD_TESTS=ON
	env cmake --build $(BUILD) -j $(JOBS)
	$(call ctest,$(BUILD))

test: test-cpp
	$(pytest) -m "not exhaustive"

test-all: test-cpp
	$(pytest)
	sets=$$($(python) -c '$(other_instruction_sets)') && for set in $$sets; do \
		echo "Instruction set $$set" && MATSTACK_ISA=$$set $(pytest) -m "not once and not cuda" \
		|| exit; done
	for route in lanes lapack; do \
		echo "CPU route $$route" && MATSTACK_CPU_ROUTE=$$route $(pytest) -m "not once and not cuda" \
		$(route_tests) || exit; done

# Each sanitizer has a tree of its own, with one instruction set and no CUDA. Checks that are calls
# compile much faster than inlined ones, and so do kernels whose attribute always_inline is renamed.
test-asan: sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all \
	--param=asan-instrumentation-with-call-threshold=0
test-asan: on_each_route := Sweep.*cpu*
test-tsan: sanitize := -fsanitize=thread
test-tsan: on_each_route := ManyThreads.*cpu*
# One test asks for more memory than there is.
test-asan test-tsan: export ASAN_OPTIONS := allocator_may_return_null=1
test-asan test-tsan: export TSAN_OPTIONS := allocator_may_return_null=1
# OpenBLAS is not instrumented, so the way in which its own threads wait would look like races.
test-tsan: export OPENBLAS_NUM_THREADS := 1
test-asan test-tsan: test-%: $(VENV)/installed
	env MATSTACK_CUDA=OFF cmake -S . -B $(BUILD)/$* -G Ninja -DPython_EXECUTABLE=$(python) \
		-DMATSTACK_BUILD_TESTS=ON -DMATSTACK_INSTRUCTION_SETS=$(SANITIZED_SET) \
		-DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1 -Dalways_inline=unused $(sanitize)" \
		$(CMAKE_FLAGS)
	env cmake --build $(BUILD)/$* -j $(JOBS)
	$(call ctest,$(BUILD)/$*,-E installed)
	printf '%s\n' lanes lapack | xargs -P $(JOBS) -I {} env MATSTACK_CPU_ROUTE={} \
		$(BUILD)/$*/tests/cpp/matstack_tests --gtest_brief=1 --gtest_filter='$(on_each_route)'

# From Python, GPU arrays are PyTorch tensors. It is large, so only machines with a GPU get it.
$(VENV)/installed: requirements-dev.txt
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	$(python) -m pip install --quiet -r $< $$(nvidia-smi > /dev/null 2>&1 && echo torch)
	touch $@

clean:
	rm -rf $(BUILD) $(VENV)
