# HiGHS is compiled from source, once: keep to --release so that every target shares that build.
BUILD_PACKAGES = cmake g++ libclang-dev
TEST_PACKAGES = glpk-utils coinor-cbc z3 python3
QUIPU = cargo run --release --locked --quiet --

.PHONY: build demo test lint performance install test-install

build:
	@scripts/install-missing $(BUILD_PACKAGES)
	cargo build --release --locked

# Status 1 says that a property is violated, as some of these are meant to be.
demo: build
	$(QUIPU) check cases/three_tasks.lts || [ $$? = 1 ]
	$(QUIPU) check cases/philosophers.lts -D LEFTY=0 -p deadlock_free || [ $$? = 1 ]
	$(QUIPU) check cases/philosophers.lts -D N=1000 -p deadlock_free
	$(QUIPU) compare cases/expected.csv --engine auto

test:
	@scripts/install-missing $(BUILD_PACKAGES) $(TEST_PACKAGES)
	cargo test --release

lint:
	@scripts/install-missing $(BUILD_PACKAGES)
	cargo fmt --check
	cargo clippy --release --all-targets -- --deny warnings

# VERIFYPN is the path of a verifypn binary, to run beside quipu on the contest's nets.
performance:
	@scripts/install-missing $(BUILD_PACKAGES) spin
	cargo bench --bench performance -- --fresh $(if $(VERIFYPN),--peer $(VERIFYPN))

install:
	@scripts/install-missing $(BUILD_PACKAGES)
	cargo install --path . --locked --target-dir target

test-install: build
	scripts/test-install
