# Needs Rust and Python 3.11 or later. The other tools install themselves into .tools, pinned by tools/requirements.txt.
# The targets that lint, test or measure the map's page also need Node.js 20 or later, and all but `lint` need Chromium.
# `lint` needs micromamba.

PYTHON ?= python3
PORT ?= 9000
EVENT ?= http-api
# Without a .env, the function checks the samples' signatures and reaches no vendor.
ENV_FILE ?= $(firstword $(wildcard .env) tools/watch.env)
RULES ?= rules.toml
HISTORIES ?= 10000
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))

BINARY := fivetran-lineage-lambda
TARGET := $(or $(CARGO_TARGET_DIR),target)
TOOLS := .tools/installed
PEERS := .tools/peers-installed
MINISTACK := .tools/ministack/installed
NODE_MODULES := node_modules/.package-lock.json
ACTIONLINT := .tools/workflow-linters/bin/actionlint
CARGO_DENY_VERSION := 0.19.0
CARGO_DENY := .tools/cargo-deny-$(CARGO_DENY_VERSION)/bin/cargo-deny
CARGO_FUZZ_VERSION := 0.13.2
CARGO_FUZZ := .tools/installed-cargo-fuzz-$(CARGO_FUZZ_VERSION)
CONDA_FORGE = micromamba create --quiet --yes --prefix "$(abspath $(@D)/..)" --channel conda-forge
# Every target but deploy and live-check runs through this, and so cannot reach an AWS account.
OFFLINE := tools/offline

.DEFAULT_GOAL := help
.PHONY: help tools build deploy dist live-check watch invoke events demo screenshot
.PHONY: lint test test-browser test-package test-deploy simulation fuzz bench soak

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' Makefile

demo: $(TOOLS) ## Send a webhook through the real binary to simulated vendors, and print the graph
	$(OFFLINE) cargo build --locked --workspace --bins --example demo
	$(OFFLINE) $(TARGET)/debug/examples/demo

test: $(TOOLS) ## Run the tests that need no release build
	$(OFFLINE) cargo test --workspace --locked
	$(OFFLINE) pytest

test-browser: $(TOOLS) $(NODE_MODULES) ## Test the map's page in the Chromium on PATH, or in CHROMIUM
	$(OFFLINE) cargo build --locked --workspace --bins
	$(OFFLINE) npm test

test-package: build ## Run the Lambda's tests on the binary as it ships
	LAMBDA_BINARY="$(CURDIR)/.aws-sam/build/WebhookFunction/bootstrap" $(OFFLINE) cargo test --workspace --locked --test lambda

test-deploy: dist $(MINISTACK) ## Deploy to an emulated AWS with IAM enforced, as the manual says, and use the stack
	$(OFFLINE) cargo build --locked --workspace --example vendors
	$(OFFLINE) pytest --exitfirst tests/deploy

lint: $(TOOLS) $(CARGO_DENY) $(NODE_MODULES) $(ACTIONLINT) ## Check formatting, lints, types, dependencies and the template
	$(OFFLINE) cargo fmt --all --check
	$(OFFLINE) cargo clippy --locked --workspace --all-targets --features fuzz/targets -- -D warnings
	$(OFFLINE) $(CARGO_DENY) --locked check bans licenses sources
	$(OFFLINE) sam validate --lint --template template.yaml
	$(OFFLINE) ruff check
	$(OFFLINE) ruff format --check
	$(OFFLINE) mypy
	npm run --silent lint
	$(dir $(ACTIONLINT))shellcheck action/*.sh .ci/run tools/offline
	$(ACTIONLINT) -shellcheck $(dir $(ACTIONLINT))shellcheck
	set -e; for example in examples/workflows/*.yml; do \
		sed 's|OWNER/fivetran-lineage@TAG|./|' $$example | $(ACTIONLINT) -stdin-filename .github/workflows/ci.yml -; \
	done

simulation: $(TOOLS) ## Run the ledger through 10,000 random histories of changes, faults and crashes
	HISTORIES=$(HISTORIES) $(OFFLINE) cargo test --profile bench --package fivetran-lineage-sync --locked --test simulation -- --nocapture

bench: build $(PEERS) $(NODE_MODULES) ## Measure the Lambda beside its peers: ROWS="latency cpu cold memory scale company reads columns zip app snapshot questions map upkeep" REPEATS=5
	$(OFFLINE) cargo build --release --locked --bin fivetran-lineage
	$(OFFLINE) cargo bench --locked --package bench --bench compare

soak: build ## Send 20,000 webhooks while the vendors fail, and check that nothing is lost: WEBHOOKS=20000 SEED=1
	$(OFFLINE) cargo bench --locked --package bench --bench soak

# With no unsafe code in the parsers, a sanitizer would add little, and it would need nightly Rust.
fuzz: $(CARGO_FUZZ) ## Fuzz each parser (or FUZZ_TARGETS) for FUZZ_SECONDS; a finding is saved in fuzz/artifacts
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target; \
		CARGO_PROFILE_RELEASE_OPT_LEVEL=s $(OFFLINE) cargo fuzz run --sanitizer none --features libfuzzer --target-dir target/fuzz \
			$$target fuzz/corpus/$$target fuzz/seeds/$$target \
			-- -dict=fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1; \
	done

build: $(TOOLS) ## Build both functions into .aws-sam/build, with the rules in RULES
	RULES="$(RULES)" $(OFFLINE) sam build

deploy: $(TOOLS) ## Build and deploy with your AWS credentials: RULES=FILE PARAMETERS="Name=value ..." ARGS="--region ..."
	@.tools/bin/python tools/deploy.py --rules "$(RULES)" --parameters $(PARAMETERS) -- $(ARGS)

dist: build ## Make a release in dist/, which deploys and runs without Rust
	$(OFFLINE) cargo build --release --locked --bin fivetran-lineage
	$(OFFLINE) python tools/make_dist.py .aws-sam/build/WebhookFunction $(TARGET)/release/fivetran-lineage dist

live-check: ## Ask your real Snowflake account what is not documented, on scratch objects: ARGS="--env-file .env"
	cargo run --locked --bin fivetran-lineage -- live-check $(ARGS)

watch: $(TOOLS) ## Serve the function locally, with the settings in .env if there is one
	$(OFFLINE) cargo lambda watch -A 127.0.0.1 -P $(PORT) --env-file $(ENV_FILE)

invoke: $(TOOLS) ## Send EVENT (a name in events/, or a path) to `make watch`
	$(OFFLINE) cargo lambda invoke $(BINARY) -A 127.0.0.1 -P $(PORT) \
		--data-file $(firstword $(wildcard events/$(EVENT).json) $(EVENT))

screenshot: demo $(NODE_MODULES) ## Take the README's picture of the demo's map again
	node tools/screenshot.js $(TARGET)/demo/map.html docs/map.png

events: $(TOOLS) ## Write the signed samples in events/ again
	UPDATE_EVENTS=1 $(OFFLINE) cargo test --workspace --locked --test snapshots events

tools: $(TOOLS) ## Install the pinned tools, as every other target does when it needs to

# uv installs in seconds what takes pip minutes. Unlike pip, it must be told to trust a company's own certificates.
$(TOOLS): tools/requirements.txt
	test -x .tools/bin/pip || $(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check "$$(grep '^uv==' $<)"
	.tools/bin/uv pip install --quiet --system-certs --python .tools --requirements $<
	touch $@

$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(PEERS): crates/bench/requirements.txt $(TOOLS)
	.tools/bin/uv pip install --quiet --system-certs --python .tools --requirements $<
	touch $@

# MiniStack pins other versions of the AWS libraries than SAM does, so it has an environment of its own.
$(MINISTACK): tests/deploy/requirements.txt | $(TOOLS)
	.tools/bin/uv venv --quiet --clear --python .tools/bin/python $(@D)
	.tools/bin/uv pip install --quiet --system-certs --python $(@D) --requirements $<
	touch $@

$(CARGO_DENY): | $(TOOLS)
	$(CONDA_FORGE) cargo-deny=$(CARGO_DENY_VERSION)

$(ACTIONLINT): | $(TOOLS)
	$(CONDA_FORGE) actionlint=1.7.12 shellcheck=0.11.0

$(CARGO_FUZZ): | $(TOOLS)
	cargo install cargo-fuzz --version $(CARGO_FUZZ_VERSION) --locked --debug --root .tools --target-dir target/fuzz
	touch $@
