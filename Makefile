VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
export CGO_ENABLED = 0

.PHONY: build release image demo test test-short test-race bench bench-check bench-disk bench-kubernetes bench-move bench-observe bench-size bench-ui bench-generator validate validate-field lint lint-page schemas

build:
	go build -ldflags "-X brokerfit/internal/cli.version=$(VERSION)" -o bin/brokerfit ./cmd/brokerfit

release:
	for target in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do \
	  GOOS=$${target%/*} GOARCH=$${target#*/} go build -trimpath -ldflags "-s -w -X brokerfit/internal/cli.version=$(VERSION)" \
	    -o bin/brokerfit-$${target%/*}-$${target#*/} ./cmd/brokerfit || exit 1; \
	done

# Pushes to your registry, as in: make image IMAGE=registry.example.com/brokerfit
image:
	docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=$(VERSION) --tag $(or $(IMAGE),$(error set IMAGE)):$(VERSION) --push .

demo: build
	bin/brokerfit run examples/demo.yaml

test:
	test/run

# Needs no Java, and nothing fetched.
test-short:
	go test -short ./...

# The race detector needs cgo, and so a C compiler. GOFLAGS reaches the binary that the real run builds.
# The core and compress start no goroutine, and their tests would take minutes under it. So would those of cli and ui that only size.
test-race: export CGO_ENABLED = 1
test-race: export GOFLAGS += -race
test-race:
	go test -short $$(go list ./internal/... | grep -v -e /core/ -e /compress -e /cli -e /ui)
	go test -short -run 'Counter|Controller|Prometheus|Observe|AdminAPI|Unreachable|OwnPage' ./internal/cli ./internal/ui
	go test -count 1 -run TestEachEngineRunsWithoutARace ./test

# Takes about 40 minutes, and needs the machine to itself. For a part of it, see: go run ./bench -help
bench: build
	go run ./bench

bench-check:
	go test -run '^$$' -bench Check -benchtime 1x ./test

bench-disk:
	go test -run '^$$' -bench Fio -benchtime 1x ./test

bench-kubernetes:
	go test -run '^$$' -bench Merge -benchtime 1x ./internal/loadtest/generator
	go test -run '^$$' -bench Kubernetes -benchtime 1x -timeout 30m ./test

# Takes about 12 minutes.
bench-move:
	go test -run '^$$' -bench Plan -benchtime 1x ./internal/move/plan
	go test -run '^$$' -bench 'Seeded|Exhaustive' -benchtime 1x ./internal/core/balance
	go test -run '^$$' -bench Rebalance -benchtime 1x -timeout 20m ./test

# Takes about 15 minutes.
bench-observe:
	go test -run '^$$' -bench 'Observe(Losses|ManyPartitions|ADay|AReplay)' -benchtime 1x -timeout 30m ./test

bench-size:
	go test -run '^$$' -bench 'Size$$' -benchtime 20x ./test
	go test -run '^$$' -bench SizeASnapshot -benchtime 1x ./test

bench-ui:
	go test -run '^$$' -bench 'UI$$' -benchtime 1x ./test

bench-generator:
	go test -run '^$$' -bench 'Schedule|Overload' -benchtime 1x -timeout 20m ./test

# Takes about 100 minutes, and needs the machine to itself.
validate: build
	go run ./validate

validate-field:
	go run ./validate -only field

# Each checkout has its own cache. A shared one replays findings under another checkout's paths, and fails once that is gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.ci/lint-cache
lint:
	go vet ./...
	golangci-lint run

# Lints the page's scripts, and checks their types. It needs Node.js 18 or later; building and using the page does not.
lint-page:
	npm install --prefix .ci/web --no-package-lock --no-audit --no-fund --loglevel error
	.ci/web/node_modules/.bin/eslint --config .ci/web/eslint.config.js internal/ui/assets .ci/web/eslint.config.js
	.ci/web/node_modules/.bin/tsc --project .ci/web

schemas:
	for format in workload experiment snapshot; do go run ./cmd/brokerfit schema $$format > schemas/$$format.schema.json || exit 1; done
