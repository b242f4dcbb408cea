package remote

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

// fromRole asks for the role of the web identity, else of the container, else of the instance.
func (c *credentialChain) fromRole(ctx context.Context) (keys aws.Credentials, err error) {
	if !c.instanceRole {
		return keys, nil
	}
	container := c.getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if path := c.getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); path != "" {
		container = "http://169.254.170.2" + path
	}
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // No proxy can reach a link-local address.
	switch {
	case c.getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		keys, err = c.fromWebIdentity(ctx)
	case container != "":
		keys, err = endpointcreds.New(container, func(o *endpointcreds.Options) {
			o.HTTPClient, o.AuthorizationTokenProvider = direct, endpointcreds.TokenProviderFunc(c.containerToken)
		}).Retrieve(ctx)
	default:
		keys, err = ec2rolecreds.New(func(o *ec2rolecreds.Options) {
			o.Client = imds.New(imds.Options{Endpoint: c.getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), HTTPClient: direct})
		}).Retrieve(ctx)
	}
	if err == nil && !keys.HasKeys() {
		err = errors.New("no keys were given")
	}
	if err != nil {
		return keys, fmt.Errorf("instance role: %w", err)
	}
	return keys, nil
}

func (c *credentialChain) containerToken() (string, error) {
	if file := c.getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
		token, err := os.ReadFile(file)
		return strings.TrimSpace(string(token)), err
	}
	return c.getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN"), nil
}

func (c *credentialChain) fromWebIdentity(ctx context.Context) (none aws.Credentials, _ error) {
	token, err := os.ReadFile(c.getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if err != nil {
		return none, err
	}
	form := url.Values{
		"Action": {"AssumeRoleWithWebIdentity"}, "Version": {"2011-06-15"}, "WebIdentityToken": {strings.TrimSpace(string(token))},
		"RoleArn": {c.getenv("AWS_ROLE_ARN")}, "RoleSessionName": {cmp.Or(c.getenv("AWS_ROLE_SESSION_NAME"), "spvd")},
	}
	service := cmp.Or(c.getenv("AWS_ENDPOINT_URL_STS"), c.getenv("AWS_ENDPOINT_URL"), "https://"+amazonHost("sts", c.region))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, service, strings.NewReader(form.Encode()))
	if err != nil {
		return none, errors.New("the token service's endpoint is not a valid URL")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	body, err := exchange(c.client, request, 1<<20)
	if err != nil {
		return none, errors.New(err.Error()) // So that no 404 passes for a missing object.
	}
	var reply struct {
		Keys struct {
			ID                            string `xml:"AccessKeyId"`
			SecretAccessKey, SessionToken string
			Expiration                    time.Time
		} `xml:"AssumeRoleWithWebIdentityResult>Credentials"`
	}
	err = xml.Unmarshal(body, &reply)
	keys := reply.Keys
	return aws.Credentials{
		AccessKeyID: keys.ID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, CanExpire: true, Expires: keys.Expiration,
	}, err
}
