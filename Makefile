LBWARDEN := node dist/lbwarden.js
TSX := node --import tsx
# More than the cores, as end-to-end tests spend part of their time waiting.
JOBS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 2)
TEST_NODE := $(TSX)
# Each group of test files is one process.
QUICK_GROUPS := $(addprefix quick-tests-,1 2 3)
SLOW_GROUPS := $(addprefix slow-tests-,$(shell seq 16))
RAW_COVERAGE := .cache/coverage
# The second import saves what tsx compiled, without which the report counts too many lines.
WITH_COVERAGE := NODE_V8_COVERAGE='$(CURDIR)/$(RAW_COVERAGE)' $(TSX) --import monocart-coverage-reports/register

.PHONY: build check test lint eslint prettier types demo sandbox docs bench soak clean FORCE

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

build: node_modules/.package-lock.json
	@node scripts/build.js

# Lint, types and the tests that start no API server, side by side.
check: build
	@$(MAKE) --no-print-directory --keep-going --jobs=$(JOBS) $(QUICK_GROUPS) lint

# Runs tests on the last build, and shows only what they skipped or what failed. CI would turn colours on.
define run_tests
	@began=$$(date +%s); output=$$(CI= TAP_TIMEOUT=600 $(TEST_NODE) $(1) 2>&1) \
	  || { printf '%s\n' "$$output" "not ok $@" | grep -aEv '^ *(ok |# Subtest|1\.\.|$$)'; exit 1; }; \
	echo "ok $@ ($$(($$(date +%s) - began)) s)"; printf '%s\n' "$$output" | sed -n '/# SKIP/p'
endef

test/%.test.js: FORCE
	$(call run_tests,$@)

quick-tests-%: FORCE
	$(call run_tests,test/support/run-files.js $$(node scripts/test-files.js quick $* $(words $(QUICK_GROUPS))))

slow-tests-%: FORCE
	$(call run_tests,test/support/run-files.js $$(node scripts/test-files.js slow $* $(words $(SLOW_GROUPS))))

lint: eslint types prettier

eslint prettier: node_modules/.package-lock.json
	npm run --silent lint:$@

types: node_modules/.package-lock.json
	npm run --silent typecheck

# Stops at the first failure; `make --keep-going test` shows all.
test: node_modules/.package-lock.json
	@node scripts/build.js --sourcemap
	$(TSX) scripts/install-test-tools.js
	@rm -rf $(RAW_COVERAGE)
	@$(MAKE) --no-print-directory --jobs=$(JOBS) TEST_NODE="$(WITH_COVERAGE)" lint $(SLOW_GROUPS) $(QUICK_GROUPS)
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
