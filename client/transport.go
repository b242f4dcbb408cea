package client

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"
)

const (
	statusOtherBuild     = 421
	statusStoppingOrBusy = 503
)

// Request is an HTTP request to the daemon.
type Request struct {
	Method  string // GET if empty.
	Path    string
	Query   url.Values
	Header  map[string]string
	Body    []byte
	Stream  io.Reader // A body of unknown size, in place of Body. It cannot be sent again.
	NoStart bool      // Fail with ErrNotRunning rather than start a daemon.
	// SelfContained says that the daemon needs to open no path for it, and so need not see the same files.
	SelfContained bool

	moreBody [][]byte // Follows Body, and saves joining the parts of a batch.
}

// Response is a successful reply.
type Response struct {
	Header Header
	Body   io.ReadCloser
	size   int64 // -1 if the body comes in chunks.
}

// Header holds the header lines of a reply, by names such as "Spvd-Cache".
type Header map[string][]string

// Get returns the first value for name, or "".
func (h Header) Get(name string) string { return url.Values(h).Get(name) }

func (r *Response) readAll() ([]byte, error) {
	if r.size < 0 {
		return io.ReadAll(r.Body)
	}
	data := make([]byte, r.size)
	_, err := io.ReadFull(r.Body, data)
	return data, err
}

// roundTrip makes the one exchange that conn is good for, and takes charge of closing it.
func (c *Client) roundTrip(ctx context.Context, plain connection, request Request) (*Response, error) {
	conn := c.guard(ctx, plain)
	// A daemon that refuses a request early breaks the connection, but its reply says why.
	if err := c.send(conn, request); err != nil && !conn.broken {
		conn.Close()
		return nil, err
	}
	status, response, err := receive(conn)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("no reply: %w", err)
	}
	if status >= 300 {
		defer conn.Close()
		refusal := &Error{Status: status, Message: "the daemon replied with status " + strconv.Itoa(status)}
		_ = json.NewDecoder(response.Body).Decode(refusal) // The message above serves if there is no better.
		return nil, refusal
	}
	if notice, err := strconv.Unquote(response.Header.Get("Spvd-Notice")); err == nil && c.Notify != nil {
		c.notified.Do(func() { c.Notify(notice) })
	}
	return response, nil
}

func (c *Client) send(conn io.Writer, request Request) error {
	head, err := c.head(request)
	if err != nil {
		return err
	}
	const page, mostPages = 4 << 10, 16
	out := bufio.NewWriterSize(conn, page*min(1+len(request.moreBody), mostPages))
	for _, part := range append([][]byte{head, request.Body}, request.moreBody...) {
		_, _ = out.Write(part) // Flush reports the first error.
	}
	if request.Stream != nil {
		if _, err := io.Copy(chunkWriter{out}, request.Stream); err != nil {
			return err
		}
		_, _ = out.WriteString("0\r\n\r\n")
	}
	return out.Flush()
}

// head returns all that comes before the body of request.
func (c *Client) head(request Request) ([]byte, error) {
	lines := []string{
		cmp.Or(request.Method, "GET") + " " + request.Path + "?" + request.Query.Encode() + " HTTP/1.1",
		"Host: spvd",
		"Connection: close",
		"Spvd-Remote: " + strconv.Quote(c.Settings.Remote.Value),
	}
	if variables := TeamVariables(c.Settings.Remote.Value); variables != "" {
		lines = append(lines, "Spvd-Remote-Variables: "+variables)
	}
	if info, err := os.Stat(c.Program); err == nil {
		lines = append(lines, fmt.Sprintf("Spvd-Build: %d %d %q", info.Size(), info.ModTime().UnixNano(), c.Program))
	}
	if !request.SelfContained {
		lines = append(lines, viewHeaders(request)...)
	}
	for name, value := range request.Header {
		if strings.ContainsAny(name+value, "\r\n") {
			return nil, fmt.Errorf("the header %q holds a line break", name)
		}
		lines = append(lines, name+": "+value)
	}
	size := len(request.Body)
	for _, part := range request.moreBody {
		size += len(part)
	}
	framing := "Content-Length: " + strconv.Itoa(size)
	if request.Stream != nil {
		framing = "Transfer-Encoding: chunked"
	}
	return []byte(strings.Join(append(lines, framing, "\r\n"), "\r\n")), nil
}

func receive(conn io.ReadCloser) (status int, response *Response, err error) {
	in := bufio.NewReader(conn)
	line, err := readLine(in)
	if err != nil {
		return 0, nil, err
	}
	code, _, _ := strings.Cut(strings.TrimPrefix(line, "HTTP/1.1 "), " ")
	if status, err = strconv.Atoi(code); err != nil {
		return 0, nil, fmt.Errorf("%.40q is not HTTP", line)
	}
	header := Header{}
	for {
		if line, err = readLine(in); err != nil {
			return 0, nil, err
		} else if line == "" {
			break
		}
		name, value, _ := strings.Cut(line, ": ")
		header[name] = append(header[name], value)
	}
	response = &Response{Header: header, size: -1}
	content := &body{in: in, Closer: conn, moreChunks: header.Get("Transfer-Encoding") == "chunked"}
	if !content.moreChunks {
		size, err := strconv.ParseUint(cmp.Or(header.Get("Content-Length"), "0"), 10, 31)
		if err != nil {
			return 0, nil, err
		}
		content.left, response.size = int64(size), int64(size)
	}
	response.Body = content
	return status, response, nil
}

func readLine(in *bufio.Reader) (string, error) {
	line, err := in.ReadString('\n')
	return strings.TrimSuffix(line, "\r\n"), err
}

// body reads the content of a reply, and returns io.EOF only if all of it came.
type body struct {
	io.Closer
	in         *bufio.Reader
	left       int64 // In the whole content, or in this chunk.
	moreChunks bool
}

func (b *body) Read(p []byte) (n int, err error) {
	for b.left == 0 && b.moreChunks && err == nil {
		err = b.nextChunk()
	}
	if err == nil {
		if b.left == 0 {
			return 0, io.EOF
		}
		n, err = b.in.Read(p[:min(int64(len(p)), b.left)])
		b.left -= int64(n)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (b *body) nextChunk() error {
	line, err := readLine(b.in)
	if err != nil || line == "" { // An empty line ends the chunk before.
		return err
	}
	size, err := strconv.ParseUint(line, 16, 63)
	if err == nil {
		b.left, b.moreChunks = int64(size), size > 0
	}
	return err
}

type chunkWriter struct{ out io.Writer }

func (w chunkWriter) Write(p []byte) (int, error) {
	if len(p) == 0 { // An empty chunk would end the body.
		return 0, nil
	}
	if _, err := fmt.Fprintf(w.out, "%x\r\n%s\r\n", len(p), p); err != nil {
		return 0, err
	}
	return len(p), nil
}
