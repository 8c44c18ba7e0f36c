# `sam build` runs these targets from the repository's root (WorkingDirectory in template.yaml).
# They have a folder of their own because SAM copies a function's CodeUri, and the root holds target/ and .tools/.
# SAM's own Rust builder can neither turn default features off nor pack a second file.

BINARY := fivetran-lineage-lambda

.PHONY: build-WebhookFunction build-WorkerFunction

# Both functions are one binary: cargo finds nothing to compile for the second.
build-WebhookFunction build-WorkerFunction:
	cargo lambda build --release --locked --no-default-features --x86-64 --bin $(BINARY) --lambda-dir target/lambda
	cp target/lambda/$(BINARY)/bootstrap rules.toml "$(ARTIFACTS_DIR)"
