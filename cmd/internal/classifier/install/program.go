package install

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"parallax/cmd/internal/classifier/layout"
)

// program prefers the sidecar that is likeliest to match this parallax.
func (in installer) program(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if given := firstFile(filepath.Join(in.From, layout.Program)); in.From != "" && given != "" {
		return in.copyProgram(given)
	}
	if source := checkout(filepath.Dir(self)); source != "" {
		return in.build(ctx, source)
	}
	if beside := firstFile(filepath.Join(filepath.Dir(self), layout.Program)); beside != "" {
		return in.copyProgram(beside)
	}
	if here, err := os.Getwd(); err == nil && checkout(here) != "" {
		return in.build(ctx, checkout(here))
	}
	if found, err := exec.LookPath(layout.Program); err == nil {
		return in.copyProgram(found)
	}
	if installed := firstFile(filepath.Join(in.Dir, layout.Program)); installed != "" {
		return in.copyProgram(installed)
	}
	return failure("run this in a checkout of parallax, which can build it, or name a folder that has it with --from",
		"%s is neither beside parallax nor on the PATH", layout.Program)
}

// checkout returns the root of parallax's source, if that is at or above dir.
func checkout(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		module, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
		if bytes.HasPrefix(module, []byte("module parallax\n")) && firstFile(filepath.Join(dir, "cmd", layout.Program, "main.go")) != "" {
			return dir
		}
	}
	return ""
}

func (in installer) copyProgram(source string) error {
	in.Step("copying " + source)
	path := filepath.Join(in.stage, layout.Program)
	if err := copyFile(path, source, ""); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

func (in installer) build(ctx context.Context, source string) error {
	in.Step("building " + layout.Program + " from " + source)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", filepath.Join(in.stage, layout.Program), "./cmd/"+layout.Program)
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=1")
	if in.From != "" {
		cmd.Env = append(cmd.Env, "GOPROXY=off")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return failure("it needs Go and a C compiler, such as gcc; or name a folder that has it with --from",
			"cannot build %s: %v\n%s", layout.Program, err, bytes.TrimSpace(output))
	}
	return nil
}
