//go:build unix

package store

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/gomodule/redigo/redis"
)

const secret, wrongSecret = "correct-horse", "battery-staple"

// A testServer is a real Redis or S3 server on loopback.
type testServer struct {
	url     string
	process *os.Process
}

func freePorts(t *testing.T, count int) (ports []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func startProgram(t *testing.T, name string, args ...string) *os.Process {
	if _, err := exec.LookPath(name); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skipf("%s is not installed", name)
	}
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%s", name, output.String())
		}
	})
	return cmd.Process
}

func startRedis(t *testing.T, args ...string) (testServer, redis.Conn) {
	port := freePorts(t, 1)[0]
	process := startProgram(t, "redis-server",
		append([]string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", secret}, args...)...)
	var admin redis.Conn
	eventually(t, "Redis listens", func() bool {
		admin, _ = redis.Dial("tcp", "127.0.0.1:"+port, redis.DialPassword(secret))
		return admin != nil
	})
	t.Cleanup(func() { admin.Close() })
	return testServer{fmt.Sprintf("redis://:%s@127.0.0.1:%s?prefix=team", secret, port), process}, admin
}

// order sends a command, whose words are apart by spaces, and returns its reply if that is a number.
func order(t *testing.T, admin redis.Conn, command string) int {
	t.Helper()
	words := strings.Fields(command)
	reply, err := admin.Do(words[0], redis.Args{}.AddFlat(words[1:])...)
	must(t, err)
	number, _ := reply.(int64)
	return int(number)
}

// startS3 also puts credentials in the environment, and hides the user's own.
func startS3(t *testing.T) testServer {
	dir := t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	t.Setenv("AWS_ACCESS_KEY_ID", "tester")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)

	config := filepath.Join(dir, "s3.json")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `{"identities": [{"name": "tester", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "tester", "secretKey": %q}]}]}`, secret), 0o600))
	args := []string{"-logtostderr", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=" + config, "-s3.localSocket=s3.sock", "-s3.port.iceberg=0"}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
		t.Cleanup(func() { os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + ports[2*i+1] + ".sock") }) // No flag moves these.
	}
	process := startProgram(t, "weed", args...)

	endpoint := "127.0.0.1:" + ports[0]
	eventually(t, "S3 takes objects", func() bool {
		_ = putAsAdmin(t, "http://"+endpoint+"/shaders", "") // It may be there from an earlier round.
		// The first object with content makes a volume. The server then warms up for some seconds,
		// in which it delays a lone upload but fails concurrent ones. The second object waits that out.
		return putAsAdmin(t, "http://"+endpoint+"/shaders/first", "content") && putAsAdmin(t, "http://"+endpoint+"/shaders/second", "content")
	})
	return testServer{"s3://shaders/team/a%20b+c=é?endpoint=http://" + endpoint, process}
}

// putAsAdmin makes a bucket or an object.
func putAsAdmin(t *testing.T, url, content string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader(content))
	must(t, err)
	const hash = "UNSIGNED-PAYLOAD"
	request.Header.Set("X-Amz-Content-Sha256", hash)
	must(t, v4.NewSigner().SignHTTP(ctx, aws.Credentials{AccessKeyID: "tester", SecretAccessKey: secret}, request, hash, "s3", "us-east-1", time.Now()))
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
