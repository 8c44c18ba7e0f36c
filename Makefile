# Needs Rust and Python 3.11 or later. The other tools install themselves into .tools, pinned by tools/requirements.txt.

PYTHON ?= python3
PORT ?= 9000
EVENT ?= http-api
# Without a .env, the function checks the samples' signatures and reaches no vendor.
ENV_FILE ?= $(firstword $(wildcard .env) tools/watch.env)
HISTORIES ?= 10000
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))

BINARY := fivetran-lineage-lambda
TOOLS := .tools/installed
PEERS := .tools/peers-installed
CARGO_FUZZ_VERSION := 0.13.2
CARGO_FUZZ := .tools/installed-cargo-fuzz-$(CARGO_FUZZ_VERSION)
# Every target but deploy and live-check runs through this, and so cannot reach an AWS account.
OFFLINE := tools/offline

.DEFAULT_GOAL := help
.PHONY: help tools build deploy watch invoke lint test fuzz histories bench soak demo events

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' Makefile

demo: $(TOOLS) ## Send a webhook through the real binary to simulated vendors, and print the graph
	$(OFFLINE) cargo build --locked --bins --example demo
	$(OFFLINE) cargo run --locked --quiet --example demo

test: $(TOOLS) ## Run every test
	$(OFFLINE) cargo test --workspace --locked
	$(OFFLINE) pytest

lint: $(TOOLS) ## Check formatting, lints, types and the template
	$(OFFLINE) cargo fmt --all --check
	$(OFFLINE) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(OFFLINE) cargo clippy --locked --no-default-features -- -D warnings
	$(OFFLINE) cargo fmt --manifest-path fuzz/Cargo.toml --check
	$(OFFLINE) cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target/fuzz --locked --no-default-features -- -D warnings
	$(OFFLINE) sam validate --lint --template template.yaml
	$(OFFLINE) ruff check
	$(OFFLINE) ruff format --check
	$(OFFLINE) mypy

histories: $(TOOLS) ## Run the ledger through 10,000 random histories of changes, faults and crashes
	HISTORIES=$(HISTORIES) $(OFFLINE) cargo test --locked --lib histories -- --nocapture

bench: build $(PEERS) ## Measure the Lambda beside its peers: ROWS="latency cpu cold memory scale zip app" REPEATS=5
	$(if $(filter app,$(or $(ROWS),app)),$(OFFLINE) cargo build --release --locked --bin fivetran-lineage)
	$(OFFLINE) cargo bench --locked --package bench --bench compare

soak: build ## Send 20,000 webhooks while the vendors fail, and check that nothing is lost: WEBHOOKS=20000 SEED=1
	$(OFFLINE) cargo bench --locked --package bench --bench soak

# With no unsafe code in the parsers, a sanitizer would add little, and it would need nightly Rust.
fuzz: $(CARGO_FUZZ) ## Fuzz each parser (or FUZZ_TARGETS) for FUZZ_SECONDS; a finding is saved in fuzz/artifacts
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target; \
		$(OFFLINE) cargo fuzz run --sanitizer none --target-dir target/fuzz $$target fuzz/corpus/$$target fuzz/seeds/$$target \
			-- -dict=fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1; \
	done

build: $(TOOLS) ## Build both functions into .aws-sam/build, and check that Lambda's glibc can run them
	$(OFFLINE) sam build
	$(OFFLINE) python tools/check_glibc.py .aws-sam/build/*/bootstrap

deploy: build ## Deploy with your AWS credentials: PARAMETERS="SnowflakeAccount=ORG-ACCOUNT ..." ARGS="--region ..."
	.tools/bin/sam deploy $(if $(PARAMETERS),--parameter-overrides $(PARAMETERS)) $(ARGS)

.PHONY: live-check
live-check: ## Ask your real Snowflake account what is not documented, on scratch objects: ARGS="--env-file .env"
	cargo run --locked --bin fivetran-lineage -- live-check $(ARGS)

watch: $(TOOLS) ## Serve the function locally, with the settings in .env if there is one
	$(OFFLINE) cargo lambda watch -A 127.0.0.1 -P $(PORT) --env-file $(ENV_FILE)

invoke: $(TOOLS) ## Send EVENT (a name in events/, or a path) to `make watch`
	$(OFFLINE) cargo lambda invoke $(BINARY) -A 127.0.0.1 -P $(PORT) \
		--data-file $(firstword $(wildcard events/$(EVENT).json) $(EVENT))

events: $(TOOLS) ## Write the signed samples in events/ again
	$(OFFLINE) python tools/make_events.py

tools: $(TOOLS) ## Install the pinned tools, as every other target does when it needs to

# uv installs in seconds what takes pip minutes. Unlike pip, it must be told to trust a company's own certificates.
$(TOOLS): tools/requirements.txt
	test -x .tools/bin/pip || $(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check "$$(grep '^uv==' $<)"
	.tools/bin/uv pip install --quiet --system-certs --python .tools --requirements $<
	touch $@

$(PEERS): bench/requirements.txt $(TOOLS)
	.tools/bin/uv pip install --quiet --system-certs --python .tools --requirements $<
	touch $@

$(CARGO_FUZZ): | $(TOOLS)
	cargo install cargo-fuzz --version $(CARGO_FUZZ_VERSION) --locked --debug --root .tools --target-dir target/fuzz
	touch $@
