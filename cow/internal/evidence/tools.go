package evidence

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"
)

// The file by which a tool declares its cache, and how that file must begin.
const (
	TagName      = "CACHEDIR.TAG"
	tagSignature = "Signature: 8a477f597d28d172789f06886806bc55"
)

var (
	node   = []string{"package.json"}
	python = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "tox.ini"}
)

// manifests has, by the name of a folder, the files beside it from which a tool makes it.
var manifests = map[string][]string{
	"node_modules": node, ".next": node, ".nuxt": node, ".turbo": node, ".parcel-cache": node,
	".venv": python, ".tox": python, ".pytest_cache": python, ".mypy_cache": python, ".ruff_cache": python, "__pycache__": python,
	"target":  {"Cargo.toml", "pom.xml", "build.sbt", "project.clj"},
	".gradle": {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
}

// anyManifest is for a folder that only the user's settings name, so that its tool is not known.
var anyManifest = slices.Compact(slices.Sorted(slices.Values(append(
	slices.Concat(slices.Collect(maps.Values(manifests))...),
	"Makefile", "CMakeLists.txt", "meson.build", "go.mod", "composer.json", "Gemfile", "mix.exs", "pubspec.yaml", "build.zig",
))))

// MayBeEvidence reports whether files of this name are ever asked for.
func MayBeEvidence(base string) bool {
	switch base {
	case TagName, ignoreName, ".git", "HEAD", "index", "exclude", "commondir":
		return true
	}
	_, isManifest := slices.BinarySearch(anyManifest, base)
	return isManifest || strings.HasPrefix(base, "sharedindex.")
}

// madeByTool reports whether a folder had a tag, or one of the names and its tool's manifest.
func (j *Judge) madeByTool(dir string, at moment) bool {
	return j.tagged(dir, at) || Named(j.names, path.Base(dir)) && j.hasManifest(dir, at)
}

func (j *Judge) tagged(dir string, at moment) bool {
	tag, err := j.files.read(path.Join(dir, TagName), at)
	return err == nil && bytes.HasPrefix(tag, []byte(tagSignature))
}

func (j *Judge) hasManifest(dir string, at moment) bool {
	wanted, known := manifests[path.Base(dir)]
	if !known {
		wanted = anyManifest
	}
	return slices.ContainsFunc(wanted, func(name string) bool { return j.files.had(path.Join(path.Dir(dir), name), at) })
}

// Named reports whether the name of a folder matches one of the patterns. Without that or a tag, it is precious.
func Named(patterns []string, base string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, base) // a bad pattern matches nothing
		return matches
	})
}
