package sqs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"

	"github.com/oncecheck/oncecheck/adapters"
)

const localRegion = "us-east-1"

// dummyKeys sign requests to servers that check no signature.
var dummyKeys = credentials.NewStaticCredentialsProvider("oncecheck-dummy-id", "oncecheck-dummy-key", "")

// identity is the region and the credentials that requests are signed with.
type identity struct {
	region   string
	provider aws.CredentialsProvider
	// latest holds the keys last used, so that errors can be cleared of them.
	latest atomic.Pointer[aws.Credentials]
}

// externalIdentities maps the host of an external endpoint to its *identity.
// The SDK's chain can run programs and call services, which is too much to
// repeat on each reconnection.
var externalIdentities sync.Map

func identityFor(ctx context.Context, at adapters.Endpoint) (*identity, error) {
	if !at.External {
		return &identity{region: localRegion, provider: dummyKeys}, nil
	}
	known, ok := externalIdentities.Load(at.URL.Host)
	if !ok {
		id, err := loadIdentity(ctx, strings.ToLower(at.URL.Hostname()))
		if err != nil {
			return nil, err
		}
		known, _ = externalIdentities.LoadOrStore(at.URL.Host, id)
	}
	return known.(*identity), nil
}

// loadIdentity consults the SDK's default chain, which has an HTTP client of
// its own and so is out of the reach of faults.
func loadIdentity(ctx context.Context, host string) (*identity, error) {
	options := []func(*config.LoadOptions) error{
		config.WithLogger(logging.Nop{}),
		// The "auto" mode would ask the instance metadata service where it is.
		config.WithDefaultsMode(aws.DefaultsModeStandard),
	}
	if region := awsRegion(host); region != "" {
		options = append(options, config.WithRegion(region))
	} else {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("read the AWS configuration: %w", err)
	}

	id := &identity{region: cmp.Or(cfg.Region, localRegion), provider: cfg.Credentials}
	if _, err := id.Retrieve(ctx); err != nil {
		if !isLoopback(host) || ctx.Err() != nil {
			return nil, fmt.Errorf("no AWS credentials for %s: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE: %w", host, err)
		}
		id.provider = dummyKeys
	}
	return id, nil
}

// Retrieve implements [aws.CredentialsProvider]. A request that could not be
// signed was not sent, so a failure is definite.
func (id *identity) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := id.provider.Retrieve(ctx)
	if errors.As(err, new(*processcreds.ProviderError)) {
		// The SDK's text quotes the program's output, which is the keys.
		err = errors.New("the profile's credential_process failed, or its output is malformed")
	}
	if err != nil {
		return aws.Credentials{}, adapters.Definite(err)
	}
	id.latest.Store(&keys)
	return keys, nil
}

// redact hides the keys in err. AWS answers a bad signature by quoting the
// request's headers, the session token among them.
func (id *identity) redact(err error) error {
	keys := id.latest.Load()
	if keys == nil {
		return err
	}
	// Stand-in keys such as "test" are no secret, and occur in ordinary words.
	const shortestKey = 8
	text := err.Error()
	for _, key := range []string{keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID} {
		if len(key) >= shortestKey {
			text = strings.ReplaceAll(text, key, "xxxxx")
		}
	}
	return redactedError{text, err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

// awsHosts match the hosts of SQS itself, and capture the region. Other names
// under amazonaws.com, such as a load balancer's, belong to AWS's customers.
var awsHosts = []*regexp.Regexp{
	regexp.MustCompile(`^sqs(?:-fips)?\.` + regionPattern + `\.(?:amazonaws\.(?:com|com\.cn|eu)|api\.aws|api\.amazonwebservices\.com\.cn)\.?$`),
	regexp.MustCompile(`^vpce-[a-z0-9-]+\.sqs(?:-fips)?\.` + regionPattern + `\.vpce\.amazonaws\.com(?:\.cn)?\.?$`),
	regexp.MustCompile(`^` + regionPattern + `\.queue\.amazonaws\.com(?:\.cn)?\.?$`),
}

const regionPattern = `([a-z]{2,4}(?:-[a-z]+)+-\d+)`

// awsRegion returns the region of one of AWS's own SQS hosts, or else "".
func awsRegion(host string) string {
	for _, pattern := range awsHosts {
		if match := pattern.FindStringSubmatch(strings.ToLower(host)); match != nil {
			return match[1]
		}
	}
	return ""
}

func isLoopback(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}
