PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
GOLANGCI_LINT ?= golangci-lint

.PHONY: build install uninstall demo test test-agents test-long lint bench generate clean

# The tag leaves out a Markdown renderer, whose tables would be set up at every start.
build:
	CGO_ENABLED=0 go build -tags urfave_cli_no_docs -trimpath -o bin/parallax ./cmd/parallax

install: build
	install -D bin/parallax "$(DESTDIR)$(PREFIX)/bin/parallax"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/parallax"

demo: build
	@.ci/packages demo
	@cmd/parallax/demo.sh bin/parallax

# Root runs every test, and then all that an ordinary user can, as one.
test:
	@.ci/packages test
ifeq ($(shell id -u),0)
	go test -count=1 -timeout 60m -tags root ./...
	go test -count=1 -timeout 60m -exec "$(CURDIR)/.ci/as-user" ./...
else
	go test -count=1 -timeout 60m ./...
endif

# Needs npm, with which it installs the agents into a temporary folder.
test-agents:
	@.ci/packages demo
	go test -count=1 -timeout 30m -tags agents ./cmd/internal/e2e -run RealAgents $(AGENTS_FLAGS)

test-long:
	go test -count=1 -timeout 0 ./cmd/internal/e2e -run 'Model|Kill' -model.seeds 20 -model.ops 1000 -kill.rounds 50

lint:
	go build ./...
	go vet -tags root,agents ./...
	$(GOLANGCI_LINT) run ./...
	shellcheck .ci/run .ci/packages .ci/as-user cmd/parallax/demo.sh
	shellcheck --shell=bash cmd/internal/cli/shell/*.bash

bench: build
	@.ci/packages bench
	go run ./cmd/bench -parallax bin/parallax

# Needs protoc, protoc-gen-go and protoc-gen-go-grpc.
generate:
	go generate ./...

clean:
	rm -rf bin
