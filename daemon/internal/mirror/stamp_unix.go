//go:build unix

package mirror

import "golang.org/x/sys/unix"

func stampOf(file string) (stamp, error) {
	var s unix.Stat_t
	err := unix.Stat(file, &s)
	return stamp{s.Size, s.Mtim.Nano(), s.Ctim.Nano(), s.Ino, s.Mode&unix.S_IFMT == unix.S_IFREG}, err
}
