package daemon

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/natefinch/lumberjack.v2"
)

const logMegabytes = 4 // Of the log, and of its one predecessor.

func openLog(dir string) io.WriteCloser {
	path := filepath.Join(dir, "spvd.log")
	if !isLog(path) {
		path = filepath.Join(dir, "spvd-daemon.log")
	}
	return &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: 1}
}

// isLog is false for a file that the user has given the log's name.
func isLog(path string) bool {
	const beginning = "time="
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, int64(len(beginning))))
	return strings.HasPrefix(beginning, string(text))
}
