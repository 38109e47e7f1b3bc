LBWARDEN := node dist/lbwarden.js
TSX := node --import tsx

.PHONY: build test lint demo sandbox docs bench soak clean

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

build: node_modules/.package-lock.json
	@node scripts/build.js

lint: node_modules/.package-lock.json
	npm run --silent lint
	npm run --silent typecheck

test: build lint
	$(TSX) scripts/install-test-tools.js
	npm test --silent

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
	rm -rf dist .tap .sandbox
