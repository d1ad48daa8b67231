PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
GOLANGCI_LINT ?= golangci-lint
CLASSIFIER = $(CURDIR)/bin/classifier-data/parallax/classifier
TRAIN = cmd/internal/classifier/train
VENV = bin/venv

.PHONY: build install uninstall demo dist test test-tools test-dist test-agents test-long test-classifier classifier-data train-classifier evaluate-classifier lint bench bench-classifier generate clean

# The tag leaves out a Markdown renderer, whose tables would be set up at every start.
build:
	CGO_ENABLED=0 go build -tags urfave_cli_no_docs -trimpath -ldflags "-X parallax/engine.commit=$$(.ci/commit)" -o bin/parallax ./cmd/parallax

install: build
	install -D bin/parallax "$(DESTDIR)$(PREFIX)/bin/parallax"
ifndef DESTDIR
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo 'That folder is not on your PATH. Add it: export PATH="$(PREFIX)/bin:$$PATH"' ;; esac
endif

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/parallax"

dist:
	.ci/dist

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

test-tools test-dist:
	.ci/$@

# Needs npm, with which it installs the agents into a temporary folder.
test-agents:
	@.ci/packages demo
	go test -count=1 -timeout 30m -tags agents ./cmd/internal/e2e/agents -run RealAgents $(AGENTS_FLAGS)

LONG = go test -count=1 -timeout 0 -tags root,tools

test-long:
	@.ci/packages long
	$(LONG) ./cmd/internal/e2e/history -run Model -model.seeds 20 -model.ops 1000
	$(LONG) ./cmd/internal/e2e/faults -run 'Kill|APowerCut|FailingSystemCalls|DamageAnywhere' -kill.rounds 50 \
		-fault.kills 1000 -fault.cuts 100 -fault.errors 1000 -fault.damages 500
	$(LONG) ./cmd/internal/e2e/faults -run Stress -stress.for 30m
	$(LONG) ./cmd/internal/e2e/faults -run Stress -stress.for 30m -race

# The real set-up, into bin, and with settings of its own. It needs a C compiler, pip and, once, the network.
classifier-data: build
	GOENV="$$(go env GOENV)" PIP_CONFIG_FILE="$${PIP_CONFIG_FILE:-$${XDG_CONFIG_HOME:-$$HOME/.config}/pip/pip.conf}" \
		XDG_DATA_HOME="$(CURDIR)/bin/classifier-data" XDG_CONFIG_HOME="$(CURDIR)/bin/classifier-data/config" \
		bin/parallax classifier setup

test-classifier: classifier-data
	@.ci/packages demo
	PARALLAX_TEST_CLASSIFIER="$(CLASSIFIER)" go test -count=1 -tags classifier ./cmd/parallax-classifier ./cmd/internal/classifier/...
	PARALLAX_TEST_CLASSIFIER="$(CLASSIFIER)" go test -count=1 -tags classifier ./cmd/internal/e2e/agents -run Classifier

# The go.mod keeps Go's ./... out of it.
$(VENV)/ready: $(TRAIN)/requirements.txt
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $(VENV)/go.mod $@

# Plain language for training. The packages are unpacked, not installed.
bin/training/debs:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download fortunes fortunes-de fortunes-es wordnet-base && for deb in *.deb; do dpkg -x "$$deb" .; done
	mv $@.new $@

NEED_DATA = $(or $(DATA),$(error name the folder with the public sets as DATA=DIR; see $(TRAIN)/train.py))

train-classifier: classifier-data $(VENV)/ready bin/training/debs
	$(VENV)/bin/python $(TRAIN)/train.py "$(NEED_DATA)" "$(CLASSIFIER)" bin/training

evaluate-classifier: classifier-data $(VENV)/ready
	$(VENV)/bin/python $(TRAIN)/evaluate.py "$(NEED_DATA)" "$(CLASSIFIER)"

lint: $(VENV)/ready
	go build ./...
	go vet -tags root,agents,classifier,dist,tools ./...
	$(GOLANGCI_LINT) run ./...
	.ci/lint-page
	shellcheck .ci/* cmd/parallax/demo.sh
	shellcheck --shell=bash cmd/internal/cli/shell/*.bash
	$(VENV)/bin/ruff check --no-cache $(TRAIN)
	$(VENV)/bin/ruff format --no-cache --check $(TRAIN)
	$(VENV)/bin/mypy --cache-dir bin/mypy --config-file $(TRAIN)/pyproject.toml $(TRAIN)

bench: build
	@.ci/packages bench
	go run ./cmd/bench -parallax bin/parallax

bench-classifier: classifier-data
	go run ./cmd/bench -parallax bin/parallax -only classifier -classifier "$(CLASSIFIER)"

# Needs protoc, protoc-gen-go and protoc-gen-go-grpc.
generate:
	go generate ./...

clean:
	rm -rf bin
