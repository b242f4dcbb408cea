package remote

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"gopkg.in/ini.v1"
)

// credentialChain takes S3's credentials from the first source that has any. It reads the variables
// of one client, and stops at a source that is broken: anonymous access is for those who have set up none.
type credentialChain struct {
	getenv       func(string) string
	instanceRole bool
	region       string
	client       *http.Client
}

func newCredentials(chain *credentialChain) aws.CredentialsProvider {
	return aws.NewCredentialsCache(chain, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

func (c *credentialChain) Retrieve(ctx context.Context) (keys aws.Credentials, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // The cache takes the request's own limit away.
	defer cancel()
	for _, source := range []func(context.Context) (aws.Credentials, error){c.fromVariables, c.fromProfile, c.fromRole} {
		if keys, err = source(ctx); err == nil && (keys.AccessKeyID == "") != (keys.SecretAccessKey == "") {
			err = errors.New("only one of the access key and the secret key is set")
		}
		if err != nil {
			return keys, fmt.Errorf("S3 credentials: %w", err)
		} else if keys.HasKeys() {
			break
		}
	}
	if !keys.CanExpire { // Another program may write new ones to a file.
		keys.CanExpire, keys.Expires = true, time.Now().Add(time.Minute+10*time.Second)
	}
	return keys, nil
}

func (c *credentialChain) fromVariables(context.Context) (aws.Credentials, error) {
	return aws.Credentials{
		AccessKeyID:     cmp.Or(c.getenv("AWS_ACCESS_KEY_ID"), c.getenv("AWS_ACCESS_KEY")),
		SecretAccessKey: cmp.Or(c.getenv("AWS_SECRET_ACCESS_KEY"), c.getenv("AWS_SECRET_KEY")),
		SessionToken:    c.getenv("AWS_SESSION_TOKEN"),
	}, nil
}

func (c *credentialChain) fromProfile(ctx context.Context) (none aws.Credentials, _ error) {
	name := cmp.Or(c.getenv("AWS_PROFILE"), "default")
	profile, err := c.readProfile(name)
	switch {
	case err != nil:
		return none, err
	case profile["aws_access_key_id"]+profile["aws_secret_access_key"] != "":
		return aws.Credentials{
			AccessKeyID: profile["aws_access_key_id"], SecretAccessKey: profile["aws_secret_access_key"], SessionToken: profile["aws_session_token"],
		}, nil
	case profile["credential_process"] != "":
		return fromProcess(ctx, name, profile["credential_process"])
	case profile["sso_session"]+profile["sso_start_url"]+profile["role_arn"] != "":
		return none, fmt.Errorf(`profile %s needs the AWS CLI: use one with "credential_process = aws configure export-credentials --profile %[1]s"`, name)
	case c.getenv("AWS_PROFILE") != "" && (len(profile) == 0 || !c.instanceRole):
		return none, fmt.Errorf("there is no profile %s with keys (AWS_PROFILE)", name)
	}
	return none, nil
}

// readProfile returns a profile's settings in the config file, with those in the credentials file over them.
func (c *credentialChain) readProfile(name string) (map[string]string, error) {
	profile := map[string]string{}
	for _, path := range []string{c.file("AWS_CONFIG_FILE", "config"), c.file("AWS_SHARED_CREDENTIALS_FILE", "credentials")} {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SpaceBeforeInlineComment: true}, text)
		if err != nil { // It quotes the line, which may hold a secret.
			return nil, fmt.Errorf("%s has a line that is no [profile] and no key = value", path)
		}
		maps.Copy(profile, file.Section(name).KeysHash())
		maps.Copy(profile, file.Section("profile "+name).KeysHash())
	}
	return profile, nil
}

// file returns the path in a variable, else that in the user's folder .aws, else "".
func (c *credentialChain) file(variable, name string) string {
	home := c.getenv("HOME")
	if runtime.GOOS == "windows" {
		home = c.getenv("USERPROFILE")
	}
	if path := c.getenv(variable); path != "" || home == "" {
		return path
	}
	return filepath.Join(home, ".aws", name)
}

func fromProcess(ctx context.Context, profile, command string) (aws.Credentials, error) {
	line := csv.NewReader(strings.NewReader(command)) // A word with spaces is in double quotes.
	line.Comma, line.LazyQuotes, line.TrimLeadingSpace = ' ', true, true
	words, err := line.Read()
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("the credential_process of profile %s is no command", profile)
	}
	keys, err := processcreds.NewProviderCommand(processcreds.NewCommandBuilderFunc(func(ctx context.Context) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, words[0], words[1:]...), nil
	})).Retrieve(ctx)
	if err == nil {
		return keys, nil
	}
	cause := "it gave no keys" // The library's error would quote what it gave.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		cause = exit.Error()
	} else if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		cause = "there is no such program"
	}
	return keys, fmt.Errorf("the credential_process of profile %s: %s", profile, cause)
}
