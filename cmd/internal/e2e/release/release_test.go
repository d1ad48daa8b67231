//go:build dist

// Package release tests what .ci/dist has left in bin/dist. Run it with .ci/test-dist.
package release

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

var (
	repo, _ = filepath.Abs("../../../..")
	dist    = filepath.Join(repo, "bin/dist")
)

func version(w *harness.Workspace) string {
	text, err := os.ReadFile(filepath.Join(repo, "cmd/dist/VERSION"))
	w.Check(err)
	return cmp.Or(os.Getenv("VERSION"), strings.TrimSpace(string(text)))
}

// A format unpacks itself into $PREFIX, and has its files at some places below that.
type format struct{ name, unpack, zsh, unit string }

var (
	archive = format{"archive", `mkdir -p "$PREFIX"; tar -xzf "$DIST/parallax-$VERSION-linux-$ARCH.tar.gz" -C "$PREFIX" --strip-components=1`,
		"share/zsh/site-functions", "share/systemd/user/parallax@.service"}
	deb = format{"deb", `f=$DIST/parallax_${VERSION}_$ARCH.deb; test "$(dpkg-deb -f "$f" Architecture)" = "$ARCH"
		dpkg-deb -R "$f" deb; (cd deb; md5sum --quiet -c DEBIAN/md5sums); mv deb/usr "$PREFIX"`,
		"share/zsh/vendor-completions", "lib/systemd/user/parallax@.service"}
)

// install puts the release in the scratch home's .local, and first on the PATH.
func (f format) install(t *testing.T, arch string) *harness.Workspace {
	t.Setenv("PATH", "/usr/bin:/bin") // so that it is put back only after the harness has cleaned up
	w := harness.New(t)
	prefix := w.Outside("home/.local")
	w.Check(os.Setenv("PATH", prefix+"/bin:/usr/bin:/bin"))
	w.Env = append(w.Env, "PATH="+os.Getenv("PATH"), "PREFIX="+prefix, "DIST="+dist, "ARCH="+arch, "VERSION="+version(w))
	w.ShIn(w.Scratch, f.unpack)
	return w
}

func eachFormat(t *testing.T, arch string, test func(*testing.T, *harness.Workspace, format)) {
	for _, f := range []format{archive, deb} {
		t.Run(f.name+" for "+arch, func(t *testing.T) { test(t, f.install(t, arch), f) })
	}
}

// prints fails the test unless the script succeeds, and its output matches.
func prints(t *testing.T, w *harness.Workspace, script, pattern string) {
	t.Helper()
	if got := w.ShIn(w.Scratch, script); !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%s printed %.500q, want a match of %s", script, got, pattern)
	}
}

func wreckAndRollBack(w *harness.Workspace) {
	w.Sh(`mkdir -p src; seq 9000 >src/numbers; echo text >README; (umask 077; echo dummy >.env)`)
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm -r src .env; echo oops >README`)
	w.RoundTrip(mark, before)
	w.Verify()
	w.Run("check")
}

func TestEachFormatDoesTheMainJob(t *testing.T) {
	eachFormat(t, runtime.GOARCH, func(t *testing.T, w *harness.Workspace, _ format) {
		w.Mount()
		prints(t, w, fmt.Sprintf("readlink /proc/%d/exe", w.Status().PID), `/home/\.local/bin/parallax\n`)
		wreckAndRollBack(w)
	})
}

func TestEachBinaryIsStaticAndKnowsItsVersion(t *testing.T) {
	for arch, machine := range map[string]string{"amd64": "x86.64", "arm64": "aarch64"} {
		eachFormat(t, arch, func(t *testing.T, w *harness.Workspace, _ format) {
			prints(t, w, `file -b "$PREFIX/bin/parallax"`, machine+".*statically linked")
			qemu := "qemu-" + strings.Replace(machine, ".", "_", 1)
			prints(t, w, qemu+` "$PREFIX/bin/parallax" --version`, "^parallax version "+regexp.QuoteMeta(version(w))+` \(commit [0-9a-f]{12}(-dirty)?\)\n$`)
			prints(t, w, qemu+` "$PREFIX/bin/parallax" shield check --json 'git status'`, `"allow"`)
		})
	}
}

func TestEachShellFindsItsCompletion(t *testing.T) {
	eachFormat(t, runtime.GOARCH, func(t *testing.T, w *harness.Workspace, f format) {
		prints(t, w, `bash -c '. "$PREFIX/share/bash-completion/completions/parallax"
			COMP_WORDS=(parallax rollb) COMP_CWORD=1; _parallax_complete; echo "${COMPREPLY[@]}"'`, "^rollback\n$")
		prints(t, w, `XDG_DATA_DIRS=$PREFIX/share fish -c 'complete -C "parallax rollb"'`, "^rollback\n$")
		// Only a line editor has the real compadd.
		prints(t, w, `zsh -fc 'fpath+=$PREFIX/`+f.zsh+`; autoload compinit; compinit -uD
			compadd() { print ${(P)2} }; words=(parallax rollb) CURRENT=2; $_comps[parallax]'`, "^rollback\n$")
	})
}

func TestTheManPageHasEveryCommandAndFlag(t *testing.T) {
	eachFormat(t, runtime.GOARCH, func(t *testing.T, w *harness.Workspace, _ format) {
		prints(t, w, `cat "$PREFIX/share/doc/parallax/LICENSE" "$PREFIX/share/doc/parallax/THIRD-PARTY"`, `(?s)Apache License.*==== Go: .*go-fuse`)
		page := w.ShIn(w.Scratch, `mandoc -W warning,stop -T ascii "$PREFIX/share/man/man1/parallax.1.gz"`)
		page = regexp.MustCompile(".\b").ReplaceAllString(page, "")
		commands := strings.Fields(w.ShIn(w.Scratch, `parallax __complete ''`))
		if len(commands) < 20 {
			t.Fatalf("the commands are %q", commands)
		}
		for _, command := range commands {
			section := regexp.MustCompile(`(?m)^   ` + command + `( .*)?\n(\n|    .*\n)*`).FindString(page)
			for _, word := range strings.Fields(command + " " + w.ShIn(w.Scratch, "parallax __complete "+command+" -")) {
				if !strings.Contains(section, word) {
					t.Errorf("the section on %s lacks %s:\n%s", command, word, section)
				}
			}
		}
	})
}

func TestASecondBuildGivesTheSameBytes(t *testing.T) {
	again := t.TempDir()
	const script = `umask 077; TZ=Asia/Tokyo "$0/.ci/dist" "$1"; diff -r "$1" "$2"; cd "$2"; test "$(sha256sum -c SHA256SUMS | grep -c OK)" = 4`
	if out, err := exec.Command("sh", "-ec", script, repo, again, dist).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestTheDebInstallsItsProfileOnlyWhereThatIsSafe(t *testing.T) {
	w := deb.install(t, runtime.GOARCH)
	w.ShIn(w.Scratch, `mkdir -p root/etc/apparmor.d/abi; cp -R home/.local root/usr; export DPKG_ROOT=$PWD/root
		scripts=$PWD/deb/DEBIAN; cd root/etc/apparmor.d
		"$scripts/postinst" configure; test ! -e parallax
		touch abi/4.0; "$scripts/postinst" configure; grep -q userns, parallax
		"$scripts/prerm" remove; test ! -e parallax
		touch fusermount3; "$scripts/postinst" configure; test ! -e parallax`)
}
