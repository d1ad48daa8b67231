ROOT := $(filter 0,$(shell id -u))
PREFIX ?= $(if $(ROOT),/usr/local,$(HOME)/.local)
GOLANGCI_LINT ?= golangci-lint
CLASSIFIER = $(CURDIR)/bin/classifier-data/parallax/classifier
TRAIN = cmd/internal/classifier/train
VENV = bin/venv
AGENTS = $(CURDIR)/bin/agents
E2E = ./cmd/internal/e2e
# The longest come first, since only some run at once.
AREAS = history agents faults fs commands
MOUNT_PACKAGES = $(addprefix $(E2E)/,$(AREAS))
UNIT_PACKAGES = $$(.ci/goenv go list ./... | grep -vx $(MOUNT_PACKAGES:./%=-e parallax/%))

# "make lint" runs all of vet.
TEST = .ci/goenv go test -count=1 -vet=off -exec "$(CURDIR)/.ci/isolate $(RUN_AS)"

.PHONY: build install uninstall demo dist compile test test-unit test-root test-user test-packages test-quick test-tools test-sandbox-tools test-page test-dist test-agents test-long test-classifier classifier-data train-classifier evaluate-classifier lint bench bench-classifier generate clean

build:
	.ci/goenv go build -ldflags "-X parallax/engine.commit=$$(.ci/commit)" -o bin/parallax ./cmd/parallax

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

# Compiles the packages and their tests into the build cache, and links nothing.
compile:
	GOGC=400 .ci/goenv go list -export -deps -test ./... >/dev/null

# Root runs every test, and then all that an ordinary user can, as one.
test: test-unit $(if $(ROOT),test-root) test-user

test-unit: RUN_AS = $(if $(ROOT),--both)
test-unit: test-packages
	TAGS=$(if $(ROOT),root) $(TEST) -timeout 30m $(UNIT_PACKAGES)

# The end-to-end tests wait much, so more packages run at once than there are cores.
# Any more would only make each wait for the others.
AT_ONCE = $(shell echo $$(($$(nproc) + 1)))

test-root: test-packages
	TAGS=root $(TEST) -timeout 60m -p $(AT_ONCE) $(MOUNT_PACKAGES)

test-user: RUN_AS = $(if $(ROOT),--nobody)
test-user: test-packages
	$(TEST) -timeout 60m -p $(AT_ONCE) $(MOUNT_PACKAGES)

test-packages:
	@.ci/packages test

# Go's test cache answers for the unit tests that no change has touched.
test-quick:
	@.ci/packages demo
	.ci/goenv go test -short -vet=off -p 4 $(UNIT_PACKAGES)
	$(TEST) $(E2E)/commands -run 'TestScript/^(main_job|diff|show|json)$$'

test-tools test-sandbox-tools test-dist:
	.ci/$@

test-page:
	@.ci/packages page
	TAGS=page $(TEST) -timeout 30m $(E2E)/agents -run '^TestPage'

# Needs npm, with which it installs the agents into a temporary folder.
test-agents: RUN_AS = --offline
test-agents:
	@.ci/packages agents
	.ci/install-agents "$(AGENTS)"
	TAGS=agents $(TEST) -timeout 60m $(E2E)/agents -run RealAgents -agents.prefix "$(AGENTS)" $(AGENTS_FLAGS)

LONG = TAGS=root,tools $(TEST) -timeout 0

test-long:
	@.ci/packages long
	$(LONG) $(E2E)/history -run Model -model.seeds 20 -model.ops 1000
	$(LONG) $(E2E)/faults -run 'Kill|APowerCut|FailingSystemCalls|DamageAnywhere' -kill.rounds 50 \
		-fault.kills 1000 -fault.cuts 100 -fault.errors 1000 -fault.damages 500
	$(LONG) $(E2E)/faults -run Stress -stress.for 30m
	CGO=1 $(LONG) $(E2E)/faults -run Stress -stress.for 30m -race

# The real set-up, into bin, and with settings of its own. It needs a C compiler, pip and, once, the network.
classifier-data: build
	GOENV="$$(go env GOENV)" PIP_CONFIG_FILE="$${PIP_CONFIG_FILE:-$${XDG_CONFIG_HOME:-$$HOME/.config}/pip/pip.conf}" \
		XDG_DATA_HOME="$(CURDIR)/bin/classifier-data" XDG_CONFIG_HOME="$(CURDIR)/bin/classifier-data/config" \
		.ci/goenv bin/parallax classifier setup

test-classifier: classifier-data
	@.ci/packages demo
	PARALLAX_TEST_CLASSIFIER="$(CLASSIFIER)" TAGS=classifier CGO=1 $(TEST) ./cmd/parallax-classifier ./cmd/internal/classifier/...
	PARALLAX_TEST_CLASSIFIER="$(CLASSIFIER)" TAGS=classifier $(TEST) $(E2E)/agents -run Classifier

# The go.mod keeps Go's ./... out of it.
$(VENV)/ready: $(TRAIN)/requirements.txt
	python3 -m venv --clear $(VENV)
	touch $(VENV)/go.mod
	$(VENV)/bin/pip install --quiet --no-compile -r $<
	touch $@

bin/training/texts: | $(VENV)/ready
	.ci/goenv $(TRAIN)/fetch $@ "$(CURDIR)/$(VENV)/bin/pip"

NEED_DATA = $(or $(DATA),$(error name the folder with the public sets as DATA=DIR; see $(TRAIN)/train.py))

train-classifier: classifier-data $(VENV)/ready bin/training/texts
	$(VENV)/bin/python $(TRAIN)/train.py "$(NEED_DATA)" "$(CLASSIFIER)" bin/training

evaluate-classifier: classifier-data $(VENV)/ready bin/training/texts
	$(VENV)/bin/python $(TRAIN)/evaluate.py "$(NEED_DATA)" "$(CLASSIFIER)" bin/training/texts

# The tags that golangci-lint passes to Go replace those of goenv, so they are named again.
# Its cache has absolute paths, so a shared one would bring in the findings of other checkouts.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: $(VENV)/ready
	CGO=1 .ci/goenv go build ./...
	CGO=1 GOGC=400 TAGS=root,agents,classifier,dist,tools,page,matrix .ci/goenv go vet ./...
	CGO=1 GOGC=400 .ci/goenv $(GOLANGCI_LINT) run --build-tags urfave_cli_no_docs,netgo,osusergo ./...
	.ci/lint-page
	shellcheck .ci/* $(TRAIN)/fetch cmd/parallax/demo.sh cmd/dist/postinst cmd/dist/prerm
	shellcheck --shell=bash cmd/internal/cli/shell/*.bash
	$(VENV)/bin/ruff check --no-cache $(TRAIN)
	$(VENV)/bin/ruff format --no-cache --check $(TRAIN)
	$(VENV)/bin/mypy --cache-dir bin/mypy --config-file $(TRAIN)/pyproject.toml $(TRAIN)

bench: build
	@.ci/packages bench
	go run ./cmd/bench -parallax bin/parallax
	$(if $(ROOT),.ci/bench-as-nobody -only everyday && .ci/bench-as-nobody -only projects)

bench-classifier: classifier-data
	go run ./cmd/bench -parallax bin/parallax -only classifier -classifier "$(CLASSIFIER)"

# Needs protoc, protoc-gen-go and protoc-gen-go-grpc.
generate:
	go generate ./...

clean:
	rm -rf bin
