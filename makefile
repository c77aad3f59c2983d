# A thin front to CMake. `make help` lists the commands.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CUDA_ARCH ?=
CMAKE_ARGS ?=
CTEST_ARGS ?=
BENCH_ARGS ?=
CONFORMANCE_ARGS ?=
FILES ?=
FLAVOURS ?=

configure = scripts/configure.sh "$(BUILD)" -DGRAFT_TESTS=$(1) -DGRAFT_BENCH=$(2) \
	$(if $(CUDA_ARCH),"-DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCH)") $(CMAKE_ARGS)
compile = cmake --build "$(BUILD)" --parallel $(JOBS)

.PHONY: all demo test test-matrix conformance bench lint install package clean help
.NOTPARALLEL:

all:
	@$(call configure,OFF,OFF)
	@$(compile)

demo:
	@scripts/setup.sh demo
	@$(call configure,OFF,OFF)
	@$(compile)
	scripts/mpi-env.sh "$(BUILD)/bin/graft-run" "$(BUILD)/bin/diffusion" -n 64 -graft_view

# Tests run side by side, so their ranks must neither spin nor all bind to the first cores.
test: export OMPI_MCA_mpi_yield_when_idle ?= 1
test: export OMPI_MCA_hwloc_base_binding_policy ?= none
test:
	@scripts/setup.sh test
	@$(call configure,ON,ON)
	@$(compile)
	scripts/mpi-env.sh ctest --test-dir "$(BUILD)" --output-on-failure --no-tests=error --parallel $(JOBS) $(CTEST_ARGS)

test-matrix:
	@JOBS=$(JOBS) scripts/test-matrix.sh "$(BUILD)" $(FLAVOURS)

conformance:
	@scripts/setup.sh conformance
	@$(call configure,OFF,OFF)
	@$(compile)
	scripts/mpi-env.sh python3 -B test/conformance/conformance.py --build "$(BUILD)" --jobs $(JOBS) $(CONFORMANCE_ARGS)

bench:
	@scripts/setup.sh bench
	@$(call configure,OFF,ON)
	@$(compile)
	scripts/mpi-env.sh python3 bench/run.py --build "$(BUILD)" $(BENCH_ARGS)

lint:
	@scripts/setup.sh lint
	@$(call configure,ON,ON)
	scripts/lint.sh --build "$(BUILD)" --jobs $(JOBS) $(FILES)

install: all
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package: all
	cmake --build "$(BUILD)" --target package

# BUILD can name any folder, so remove only one that configure.sh has used and that holds no source.
clean:
	@if [ -f "$(BUILD)/petsc.stamp" ] && [ ! -e "$(BUILD)/CMakeLists.txt" ]; then rm -rf -- "$(BUILD)"; \
	elif [ -e "$(BUILD)" ]; then echo "$(BUILD) was not made by this makefile: remove it yourself." >&2; exit 1; fi

help:
	@echo 'make           build into BUILD (build), with the PETSc that PETSC_DIR or pkg-config names'
	@echo 'make demo      install what is missing, build, and solve a diffusion problem'
	@echo 'make test      install what is missing, build, and run the tests (CTEST_ARGS)'
	@echo 'make test-matrix   fetch other PETScs, and build and test on each (FLAVOURS)'
	@echo "make conformance   run PETSc's own tests plain and behind graft-run, and compare (CONFORMANCE_ARGS)"
	@echo 'make bench     install what is missing, build, and run the benchmark (BENCH_ARGS)'
	@echo 'make lint      check format and lint, of everything or of FILES'
	@echo 'make install   install under PREFIX (/usr/local)'
	@echo 'make package   make a tarball and a .deb in BUILD/packages'
	@echo 'make clean     remove BUILD'
	@echo 'Also: JOBS, CUDA_ARCH (such as 90, for one GPU generation), CMAKE_ARGS, GRAFT_WERROR=ON'
