LBWARDEN := node dist/lbwarden.js
TSX := node --import tsx
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
RAW_COVERAGE := .cache/coverage

.PHONY: build check test lint eslint prettier types demo sandbox docs bench soak clean FORCE

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

build: node_modules/.package-lock.json
	@node scripts/build.js

# Lint, types and the tests that start no API server, side by side.
check: build
	@tests=$$(node scripts/quick-tests.js) && $(MAKE) --no-print-directory --keep-going --jobs=$(JOBS) lint $$tests

# Runs one test file on the last build, and shows its output only if it fails.
test/%.test.js: FORCE
	@output=$$(TAP_TIMEOUT=600 $(TSX) $@ 2>&1) && echo "ok $@" || { printf '%s\n' "$$output" | grep -v '^ *ok '; exit 1; }

lint: eslint types prettier

eslint prettier: node_modules/.package-lock.json
	npm run --silent lint:$@

types: node_modules/.package-lock.json
	npm run --silent typecheck

test: node_modules/.package-lock.json
	@$(MAKE) --no-print-directory --jobs=$(JOBS) lint
	@node scripts/build.js --sourcemap
	$(TSX) scripts/install-test-tools.js
	@rm -rf $(RAW_COVERAGE)
	NODE_V8_COVERAGE="$(CURDIR)/$(RAW_COVERAGE)" npm test --silent
	@node scripts/coverage.js $(RAW_COVERAGE) && rm -rf $(RAW_COVERAGE)

demo: build
	@$(TSX) scripts/demo.js

sandbox: build
	$(LBWARDEN) sandbox --dir .sandbox

# Rewrites the pages and schemas that are generated from the code.
docs: build
	$(TSX) scripts/generate-docs.js

bench: build
	$(TSX) bench/run.js $(ONLY)

soak: build
	$(TSX) test/soak/run.js

clean:
	rm -rf dist coverage .cache .tap .sandbox
