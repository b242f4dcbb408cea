package client

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// TeamVariables returns those of this process's variables that belong to the team cache at
// a URL, encoded as a query. For S3 they say where the server is, and who the user.
func TeamVariables(teamURL string) string {
	if !strings.HasPrefix(strings.ToLower(teamURL), "s3:") {
		return ""
	}
	variables := url.Values{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if value == "" || !strings.HasPrefix(name, "AWS_") && name != "HOME" && name != "USERPROFILE" {
			continue
		}
		if name == "AWS_SHARED_CREDENTIALS_FILE" || name == "AWS_CONFIG_FILE" || name == "AWS_CA_BUNDLE" {
			value, _ = filepath.Abs(value) // The daemon works in another folder.
		}
		variables.Set(name, value)
	}
	return variables.Encode()
}

// CheckUploads tells Notify if this client's team cache is failing. If results are on their
// way there, it first waits for the server's answer to one, for at most two seconds.
func (c *Client) CheckUploads(ctx context.Context) {
	if c.Settings.Remote.Value != "" {
		_ = c.Call(ctx, Request{Path: "/v1/uploads", NoStart: true}, nil) // Without a daemon there are none.
	}
}
