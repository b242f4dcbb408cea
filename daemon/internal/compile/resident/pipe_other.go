//go:build !linux

package resident

import "io"

func widen(io.Writer) {}
