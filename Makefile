# build, install, demo and test need only Go and make. The other targets fetch the outside tools that
# they use into $(LAKESQL_TOOLS); see docs/testing.md.

LAKESQL_TOOLS ?= $(HOME)/.cache/lakesql
export LAKESQL_TOOLS

# go-mysql-server needs cgo and ICU without the first tag. The second saves a quarter of the binary.
TAGS := -tags gms_pure_go,grpcnotrace
export CGO_ENABLED := 0

PYTHON_BIN := $(LAKESQL_TOOLS)/python/bin
GOLANGCI_LINT := $(LAKESQL_TOOLS)/golangci-lint/bin/golangci-lint
INTEROP_TOOLS := python mysql mariadb seaweedfs azurite fake-gcs-server postgresql jars hadoop gravitino jdbc chromium

.PHONY: build install demo test tools lint interop bench s3model clean

build:
	go build $(TAGS) -o bin/lakesql ./cmd/lakesql

install:
	go install $(TAGS) ./cmd/lakesql

demo: build
	bin/lakesql demo

test:
	go test $(TAGS) ./...

tools:
	.ci/install-tools golangci-lint $(INTEROP_TOOLS)

# The bench module links DuckDB, which needs cgo.
lint:
	.ci/install-tools golangci-lint python
	go generate ./internal/simd && git diff --exit-code -- 'internal/simd/kernels_amd64.*'
	$(GOLANGCI_LINT) run ./...
	cd bench && CGO_ENABLED=1 $(GOLANGCI_LINT) run ./...
	$(PYTHON_BIN)/ruff check interop bench
	$(PYTHON_BIN)/ruff format --check interop bench
	$(PYTHON_BIN)/mypy interop bench

# ARGS go to pytest: make interop ARGS='-k tpch --scale 1'
interop: build s3model
	.ci/install-tools $(INTEROP_TOOLS)
	cd bench && go test ./internal/answer
	cd bench && CGO_ENABLED=1 go build -o ../bin/datagen ./cmd/datagen
	$(PYTHON_BIN)/pytest interop --numprocesses 2 --dist loadfile $(ARGS)

# ARGS go to the benchmark: make bench ARGS='-suites local -queries 1,6', or ARGS=-h
bench: build s3model
	.ci/install-tools duckdb peers python jars
	cd bench && CGO_ENABLED=1 go build -o ../bin/bench .
	bin/bench $(ARGS)

s3model:
	go build $(TAGS) -o bin/ ./interop/s3model ./interop/s3cpu

clean:
	rm -rf bin
