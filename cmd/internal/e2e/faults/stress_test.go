//go:build tools

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
)

var stressFor = flag.Duration("stress.for", 30*time.Second, "how long the stress test runs")

// stressors are those of stress-ng's filesystem class that keep to the folder they are given.
var stressors = strings.Fields(`access chdir chmod chown copy-file dentry dir dirdeep dirmany fallocate fcntl filename flock
	fpunch hdd inotify lease link locka lockf lockofd mknod rename symlink sync-file touch utime xattr`)

var stressorBounds = map[string]string{
	"chdir": "--chdir-dirs 256", "copy-file": "--copy-file-bytes 128M", "dirdeep": "--dirdeep-inodes 2000", "fallocate": "--fallocate-bytes 32M",
	"hdd": "--hdd-bytes 32M", "sync-file": "--sync-file-bytes 32M", "dirmany": "--dirmany-ops 5000",
}

// TestStress has rounds. In each, fio and one stress-ng verify their own work, a second stress-ng
// has its folder rolled back under it, and a third folder goes back and forth and is compared.
func TestStress(t *testing.T) {
	const round, descriptorCache = 8, (256 - 64) / 2 // seconds; the daemon's, at this limit
	const minRounds = 3                              // even on a busy machine, and one for each of fio's engines
	w, rng := harness.New(t), rand.New(rand.NewPCG(*faultSeed, 0))
	w.FileLimit = 256
	w.Sh(`mkdir undisturbed disturbed fio compared; for i in $(seq 40); do seq $i 3000 > compared/$i; done`)
	w.Mount()
	idle, rounds, rollbacks := w.Descriptors(), 0, 0

	stressNG := func(dir string, first int) *harness.Process {
		argv := []string{"stress-ng", "--temp-path", w.Path(dir), "--timeout", fmt.Sprint(round), "--verify", "--seed", fmt.Sprint(rng.Uint32())}
		for i := range 2 {
			name := stressors[(first+i)%len(stressors)]
			argv = append(append(argv, "--"+name, "1"), strings.Fields(stressorBounds[name])...)
		}
		return w.Start(w.Scratch, argv...)
	}
	fio := func(more ...string) *harness.Process {
		return w.Start(w.Scratch, append([]string{
			"fio", "--name=data", "--directory=" + w.Path("fio"), "--size=16M", "--rw=randwrite", "--bsrange=4k-128k", "--verify=crc32c", "--verify_fatal=1",
			"--verify_state_save=0", "--fsync=64", fmt.Sprint("--randseed=", rounds), "--ioengine=" + []string{"psync", "mmap", "vsync"}[rounds%3],
		}, more...)...)
	}
	for deadline := time.Now().Add(*stressFor); rounds < minRounds || time.Now().Before(deadline); rounds++ {
		before, start := w.Manifest(), w.Mark()
		old := w.ManifestOf(w.Path("compared"))
		w.Sh(`cd compared; rm 1*; sed -i s/1/one/ 2*; for f in 3*; do echo more >> $f; done; mkdir new; mv 4* new`)
		edited, middle := w.ManifestOf(w.Path("compared")), w.Mark()

		undisturbed, disturbed, writer := stressNG("undisturbed", 2*rounds), stressNG("disturbed", rng.IntN(len(stressors))), fio("--loops=3")
		for end := time.Now().Add(round * time.Second); time.Now().Before(end); rollbacks += 3 {
			w.Rollback(start, "compared")
			w.Same("rolled back under stress", old.WithoutTimes(), w.ManifestOf(w.Path("compared")).WithoutTimes())
			w.Rollback(middle, "compared")
			w.Same("rolled forward under stress", edited.WithoutTimes(), w.ManifestOf(w.Path("compared")).WithoutTimes())
			w.Rollback(middle, "disturbed", "--force")
		}
		disturbed.Wait() // which has reason to complain
		for _, p := range []*harness.Process{undisturbed, writer} {
			if o := p.Wait(); o.Code != 0 {
				t.Error(o)
			}
		}

		after := w.Manifest()
		back := w.Rollback(start).ID
		w.Expect(fmt.Sprint("after round ", rounds), before)
		w.Rollback(back)
		w.Expect(fmt.Sprint("as round ", rounds, " left it"), after)
		if o := fio("--verify_only").Wait(); o.Code != 0 {
			t.Error(o)
		}
		w.Rollback(start)
		w.ExpectConsistent()
		w.Collect("--force", "--max-snapshots", "1")
		if !harness.Soon(func() bool { return w.Descriptors() <= idle+descriptorCache+8 }) {
			t.Fatalf("after round %d the daemon has %d descriptors, and began with %d", rounds, w.Descriptors(), idle)
		}
	}

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.Status().PID))
	w.Check(err)
	_, memory, _ := strings.Cut(string(status), "VmRSS:")
	goroutines := w.Goroutines()
	t.Logf("%d rounds, %d concurrent rollbacks; at the end, %d goroutines and %s kB", rounds, rollbacks, goroutines, strings.Fields(memory)[0])
	if goroutines > 60 {
		t.Errorf("the daemon has %d goroutines", goroutines)
	}
}
