package install

import (
	"archive/zip"
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"parallax/cmd/internal/classifier/layout"
)

// runtimeVersion goes with the version of onnxruntime_go. Newer ones report telemetry on Linux.
const runtimeVersion = "1.24.4"

// runtimeBuild names Microsoft's wheel for this processor, and the SHA-256 of the library in it.
func runtimeBuild() (platform, sum string) {
	switch runtime.GOARCH {
	case "amd64":
		return "manylinux_2_28_x86_64", "2d518e11c7767f9fdc4413bdbeb45acf30db504ff76a82fc19d9238a3f9f6c24"
	case "arm64":
		return "manylinux_2_28_aarch64", "f373ae5fd4d878ed17ebea26e5480bd3d0a15e3bd6bc94b878e6c1b73998d22a"
	}
	return "", ""
}

func (in installer) runtime(ctx context.Context) error {
	platform, sum := runtimeBuild()
	if platform == "" {
		return failure("run a sidecar of your own, with --runtime", "Microsoft has no ONNX Runtime for %s", runtime.GOARCH)
	}
	path := filepath.Join(in.stage, layout.Runtime)
	if in.From != "" {
		library := filepath.Join(in.From, layout.Runtime)
		if found := firstFile(library, library+"."+runtimeVersion); found != "" {
			in.Step("copying " + found)
			return copyFile(path, found, sum)
		}
		if wheel := findWheel(in.From, platform); wheel != "" {
			in.Step("unpacking " + wheel)
			return unpack(path, wheel, sum)
		}
	}
	if copyFile(path, filepath.Join(in.Dir, layout.Runtime), sum) == nil {
		in.Step("keeping ONNX Runtime " + runtimeVersion)
		return nil
	}
	if in.From != "" {
		return failure("copy the classifier's folder from a machine where it is set up",
			"%s has neither %s nor the wheel of onnxruntime %s", in.From, layout.Runtime, runtimeVersion)
	}
	downloads := filepath.Join(in.stage, "downloads")
	defer os.RemoveAll(downloads)
	in.Step("downloading ONNX Runtime " + runtimeVersion + " with pip (17 MB)")
	if err := pipDownload(ctx, downloads, platform); err != nil {
		return err
	}
	return unpack(path, findWheel(downloads, platform), sum)
}

// pipDownload goes through pip, which knows the user's index and proxy. Nothing in the wheel is run.
func pipDownload(ctx context.Context, dir, platform string) error {
	// -I keeps a pip.py in the current folder from standing in for pip, but also hides a pip in ~/.local.
	for _, pip := range [][]string{{"python3", "-I", "-m", "pip"}, {"pip3"}, {"pip"}} {
		command := func(args ...string) *exec.Cmd { return exec.CommandContext(ctx, pip[0], append(pip[1:], args...)...) }
		if command("--version").Run() != nil {
			continue
		}
		output, err := command("download", "--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary", ":all:",
			"--python-version", "3.12", "--platform", platform, "--dest", dir, "onnxruntime=="+runtimeVersion).CombinedOutput()
		if err != nil {
			return failure("without a network, use --from DIR", "pip cannot download ONNX Runtime: %v\n%s", err, bytes.TrimSpace(output))
		}
		return nil
	}
	return failure("install python3-pip, or use --from DIR", "ONNX Runtime is downloaded with pip, and there is none")
}

func findWheel(dir, platform string) string {
	entries, _ := os.ReadDir(dir) // an unreadable folder has no wheel to give
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "onnxruntime-"+runtimeVersion+"-") && strings.HasSuffix(name, platform+".whl") {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

func unpack(path, wheel, sum string) error {
	const hint = "get the wheel again"
	archive, err := zip.OpenReader(wheel)
	if err != nil {
		return failure(hint, "cannot read ONNX Runtime's wheel %s: %v", wheel, err)
	}
	defer archive.Close()
	library, err := archive.Open("onnxruntime/capi/" + layout.Runtime + "." + runtimeVersion)
	if err != nil {
		return failure(hint, "%s: %v", wheel, err)
	}
	defer library.Close()
	return save(path, library, "the library in "+filepath.Base(wheel), sum)
}
