package programs

import (
	"path"
	"strconv"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/scope"
)

// rewriter handles the programs that change files in place: patchers and formatters.
func rewriter(r *Reader, c call) (value, bool) {
	switch c.name {
	case "patch":
		r.Subshell(func() { patch(r, c) })
	case "apply_patch", "applypatch":
		applyPatch(r, join(c.args).Text+"\n"+c.in.Text)
	default:
		files := formatted(c)
		r.edit(files)
		if len(files) == 0 {
			return value{}, false
		}
		return r.other(c), true
	}
	return effect.Opaque(0), true
}

// formatted returns the files that a formatter or a linter rewrites.
func formatted(c call) []value {
	var asks string // the options that make it write, if it does not by default
	switch c.name {
	case "gofmt", "gofumpt", "goimports", "shfmt", "prettier":
		asks = "-w --write"
	case "clang-format", "autopep8", "autoflake", "yapf":
		asks = "-i --in-place"
	case "eslint", "stylelint", "markdownlint", "biome", "ruff":
		asks = "--fix --write"
	case "rubocop":
		asks = "-a -A --autocorrect --autocorrect-all"
	case "black", "isort", "rustfmt", "stylua":
	default:
		return nil
	}
	a := parse(c.args, "--config --config-path --settings-path --ignore-path --exclude --style -style --plugin --cache-dir --cache-location -local -r")
	if c.name == "ruff" && a.first() == "format" {
		asks = ""
	}
	if asks != "" && !a.has(asks) || asks == "" && a.has("--check --check-only --diff") {
		return nil
	}
	if oneOf(c.name, "ruff biome") && oneOf(a.first(), "format check lint") {
		a.operands = a.after(1)
	}
	if len(a.operands) == 0 {
		return []value{scope.AnyName}
	}
	return a.operands
}

func patch(r *Reader, c call) {
	a := parse(c.args, "-p -i -o -d -r -B -D -F -V -z --strip --input --output --directory --reject-file")
	for _, dir := range a.values("-d --directory") {
		r.Chdir(dir.Text)
	}
	diff := r.readAll(append(a.values("-i --input"), a.after(1)...), 0, c.in)
	if a.has("--dry-run") {
		return
	}
	r.edit(a.values("-r --reject-file"))
	switch {
	case a.has("-o --output"):
		r.readAll(a.operands[:min(1, len(a.operands))], effect.Shown, value{})
		r.edit(a.values("-o --output"))
	case len(a.operands) > 0:
		r.edit(a.operands[:1])
	default:
		strip, _ := a.last("-p --strip")
		r.edit(append(patched(diff.Text, strip.Text), scope.AnyName))
	}
}

// patched returns the files that a unified diff names, with as many directories stripped as -p says.
func patched(diff, strip string) (files []value) {
	for line := range strings.Lines(diff) {
		name, ok := strings.CutPrefix(line, "+++ ")
		name, _, _ = strings.Cut(strings.TrimSpace(name), "\t")
		if !ok || name == "/dev/null" {
			continue
		}
		if n, err := strconv.ParseUint(strip, 10, 8); err != nil {
			name = path.Base(name)
		} else {
			parts := strings.SplitN(name, "/", int(n)+1)
			name = parts[len(parts)-1]
		}
		files = append(files, value{Text: name})
	}
	return files
}

// applyPatch reads the format of the apply_patch that coding agents are given.
func applyPatch(r *Reader, patch string) {
	var updated string
	for section := range strings.SplitSeq("\n"+patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		verb, name, _ := strings.Cut(header, ":")
		name = tilde(r, strings.TrimSpace(name))
		switch verb {
		case "Add File":
			r.Write(value{Text: name}, value{Text: strings.ReplaceAll("\n"+body, "\n+", "\n")[1:]}, false)
		case "Update File":
			updated = name
			r.File(effect.Write, name, 0)
		case "Delete File":
			r.File(effect.Delete, name, 0)
		case "Move to":
			r.Move(r.Locate(updated, true), r.Locate(name, true))
		}
	}
}
