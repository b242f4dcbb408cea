package client

import (
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestFullBacklogIsWaitedOut(t *testing.T) {
	c := &Client{Settings: &Settings{Dir: Setting{Value: t.TempDir()}}, Program: "/must/not/be/started"}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(c.Settings.MakeFolders())
	listener, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(err)
	defer syscall.Close(listener)
	must(syscall.Bind(listener, &syscall.SockaddrUnix{Name: c.Settings.Socket()}))
	defer os.Remove(c.Settings.Socket())
	must(syscall.Listen(listener, 0))
	filler, err := dialSocket(c.Settings.Socket())
	must(err)
	defer filler.Close()
	if _, err := dialSocket(c.Settings.Socket()); !backlogIsFull(err) {
		t.Fatalf("the backlog is not full: %v", err)
	}

	go func() {
		time.Sleep(20 * time.Millisecond)
		for range 2 {
			socket, _, _ := syscall.Accept(listener)
			conn := os.NewFile(uintptr(socket), "")
			_, _ = io.WriteString(conn, sizedReply)
			conn.Close()
		}
	}()
	if result, err := c.Optimize(t.Context(), Job{}); err != nil || string(result.Module) != "whole module" {
		t.Errorf("got %+v, %v", result, err)
	}
}
