// Overlay prints the path of a file for `go build -overlay`. A program built with it can run on lockstep's virtual
// clock, and is an ordinary Go program anywhere else.
//
// The overlay is the installed toolchain's standard library, with the changes in patches/ and the files in _added/.
// It is written to the user's cache folder. This program is one file, so that `go run` takes it from any directory.
package main

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The minor version that the patches were written for. Later ones are tried.
const oldestMinor = 26

// The underscore keeps `go build ./...` from taking the added files for packages of this module.
//
//go:embed patches _added
var embedded embed.FS

// sources maps a path below GOROOT/src to the file's new text.
type sources map[string]string

type toolchain struct{ GOROOT, GOVERSION, GOMODCACHE, GOOS, GOARCH string }

func findToolchain() (toolchain, error) {
	var found toolchain
	command := exec.Command("go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOOS", "GOARCH")
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return found, fmt.Errorf("could not run `go env`: %w", err)
	}
	err = json.Unmarshal(output, &found)
	return found, err
}

func (t toolchain) check() error {
	var minor int
	if _, err := fmt.Sscanf(t.GOVERSION, "go1.%d", &minor); err == nil && minor < oldestMinor {
		return fmt.Errorf("the overlay needs Go 1.%d, and this is %s", oldestMinor, t.GOVERSION)
	}
	if t.GOOS != "linux" || t.GOARCH != "amd64" && t.GOARCH != "arm64" {
		return fmt.Errorf("the overlay is for linux/amd64 and linux/arm64, not %s/%s", t.GOOS, t.GOARCH)
	}
	if t.GOMODCACHE != "" && strings.HasPrefix(t.GOROOT, filepath.Clean(t.GOMODCACHE)+"/") {
		return fmt.Errorf("%s was downloaded into the module cache (%s), where Go refuses overlays. "+
			"Install that release elsewhere, and put it first on the PATH", t.GOVERSION, t.GOROOT)
	}
	return nil
}

func (t toolchain) source(path string) string { return filepath.Join(t.GOROOT, "src", path) }

// A hunk replaces whole lines, which must occur exactly once in the file.
type hunk struct{ path, before, after string }

// parseHunks reads a diff without line numbers: "@@ PATH" begins a hunk, and "#" a comment.
func parseHunks(patch string) []hunk {
	var hunks []hunk
	for _, line := range strings.Split(patch, "\n") {
		switch {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "@@ "):
			hunks = append(hunks, hunk{path: line[3:], before: "\n", after: "\n"})
		default:
			last := &hunks[len(hunks)-1]
			if line[0] != '+' {
				last.before += line[1:] + "\n"
			}
			if line[0] != '-' {
				last.after += line[1:] + "\n"
			}
		}
	}
	return hunks
}

func (s sources) apply(t toolchain, h hunk) error {
	text, found := s[h.path]
	if !found {
		original, err := os.ReadFile(t.source(h.path))
		if err != nil {
			return err
		}
		text = string(original)
	}
	if count := strings.Count(text, h.before); count != 1 {
		return fmt.Errorf("%s has %q %d times, not once", h.path, strings.TrimSpace(h.before), count)
	}
	s[h.path] = strings.Replace(text, h.before, h.after, 1)
	return nil
}

func makeSources(t toolchain) (sources, error) {
	made := sources{}
	return made, fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := embedded.ReadFile(name)
		if err != nil {
			return err
		}
		if strings.HasPrefix(name, "_added/") {
			made[strings.TrimPrefix(name, "_added/")] = string(text)
			return nil
		}
		for _, h := range parseHunks(string(text)) {
			if err := made.apply(t, h); err != nil {
				return fmt.Errorf("%s does not apply to %s: %w. The overlay is made for Go 1.%d",
					name, t.GOVERSION, err, oldestMinor)
			}
		}
		return nil
	})
}

// store puts the file in place by a rename, since another build may be reading it.
func store(path string, content []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// write returns the path of overlay.json, which is the same for as long as the toolchain and the sources are.
func (s sources) write(t toolchain) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256([]byte(fmt.Sprint(t.GOROOT, s))) // A map prints in the order of its keys.
	release := strings.SplitN(t.GOVERSION, " ", 2)[0]
	folder := filepath.Join(cache, "lockstep", "go-overlay", fmt.Sprintf("%s-%x", release, key[:8]))
	replace := map[string]string{}
	for path, text := range s {
		// With another ending, tools do not take these for packages if the cache lies inside a project.
		stored := filepath.Join(folder, path+".txt")
		if err := store(stored, []byte(text)); err != nil {
			return "", err
		}
		replace[t.source(path)] = stored
	}
	index, err := json.MarshalIndent(map[string]any{"Replace": replace}, "", "  ")
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, store(path, index)
}

func makeOverlay() (string, error) {
	if len(os.Args) > 1 {
		return "", errors.New("the overlay takes no arguments")
	}
	t, err := findToolchain()
	if err != nil {
		return "", err
	}
	if err := t.check(); err != nil {
		return "", err
	}
	made, err := makeSources(t)
	if err != nil {
		return "", err
	}
	path, err := made.write(t)
	if err != nil {
		return "", fmt.Errorf("could not write the overlay: %w. XDG_CACHE_HOME says where it goes", err)
	}
	return path, nil
}

func main() {
	path, err := makeOverlay()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
	fmt.Println(path)
}
