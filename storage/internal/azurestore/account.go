package azurestore

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"lakesql/storage/internal/remote"
)

const (
	apiVersion        = "2021-12-02"
	anonymousVariable = "LAKESQL_AZURE_ANONYMOUS"
	publicCloud       = "core.windows.net"
	tokenScope        = "https://storage.azure.com/.default"
	renewalLead       = 2 * time.Minute
)

// account is a storage account, and how we prove who we are to it.
type account struct {
	name, suffix string
	endpoint     string
	key          []byte
	sas          string
	anonymous    bool
}

// configuredAccount reads the variables of Azure's own tools.
func configuredAccount() (a account, err error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), ";") {
		name, value, _ := strings.Cut(field, "=")
		fields[strings.ToLower(strings.TrimSpace(name))] = value
	}
	if fields["usedevelopmentstorage"] != "" {
		return a, errors.New("AZURE_STORAGE_CONNECTION_STRING must spell out the emulator's AccountName, AccountKey and BlobEndpoint")
	}
	a.name = cmp.Or(fields["accountname"], os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
	a.suffix, a.endpoint = cmp.Or(fields["endpointsuffix"], publicCloud), strings.TrimRight(fields["blobendpoint"], "/")
	if a.endpoint != "" && !remote.IsEndpoint(a.endpoint) {
		return a, errors.New("the BlobEndpoint of AZURE_STORAGE_CONNECTION_STRING must have the form http[s]://host[:port][/path]")
	}
	if _, host, _ := strings.Cut(a.endpoint, "://"); a.name == "" {
		a.name, _, _ = strings.Cut(host, ".")
	}
	a.sas = strings.TrimPrefix(cmp.Or(fields["sharedaccesssignature"], os.Getenv("AZURE_STORAGE_SAS_TOKEN")), "?")
	if strings.ContainsFunc(a.sas, func(r rune) bool { return r <= ' ' || r == '#' }) {
		return a, errors.New("the Azure SAS token holds a space or a control character")
	}
	key := cmp.Or(fields["accountkey"], os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"))
	if a.key, err = base64.StdEncoding.DecodeString(key); err != nil {
		return a, errors.New("the Azure account key is not valid Base64")
	}
	if a.name == "" && (key != "" || a.sas != "") {
		return a, errors.New("set AZURE_STORAGE_ACCOUNT to the account that the key or SAS token is for")
	}
	if a.anonymous, err = strconv.ParseBool(cmp.Or(os.Getenv(anonymousVariable), "false")); err != nil {
		return a, fmt.Errorf("%s must be true or false", anonymousVariable)
	}
	return a, nil
}

// accountAt returns the account of a URL's host, or the configured one if there
// is none. URLs come from SQL, so credentials go only to Azure's own domains, and
// a key only to its own account.
func accountAt(host string) (account, error) {
	a, err := configuredAccount()
	if err != nil {
		return a, err
	}
	if host != "" {
		parts := accountHost.FindStringSubmatch(host)
		if parts == nil || !slices.Contains([]string{publicCloud, "core.chinacloudapi.cn", "core.usgovcloudapi.net", a.suffix}, parts[2]) {
			return a, errors.New("the host must have the form account.dfs.core.windows.net")
		}
		if parts[1] != a.name {
			a = account{name: parts[1], anonymous: a.anonymous}
		}
		a.suffix = parts[2]
	}
	if a.name == "" {
		return a, errors.New("no Azure account is named: set AZURE_STORAGE_ACCOUNT, or use abfss://container@account.dfs.core.windows.net/")
	}
	a.endpoint = cmp.Or(a.endpoint, "https://"+a.name+".blob."+a.suffix)
	return a, nil
}

func (a account) authorizer(tokens *tokenCache) func(*http.Request, time.Time) error {
	return func(request *http.Request, now time.Time) error {
		request.Header.Set("X-Ms-Version", apiVersion)
		request.Header.Set("X-Ms-Date", now.UTC().Format(http.TimeFormat))
		switch {
		case a.anonymous:
		case len(a.key) > 0:
			mac := hmac.New(sha256.New, a.key)
			mac.Write([]byte(a.textToSign(request)))
			request.Header.Set("Authorization", "SharedKey "+a.name+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		case a.sas != "":
			request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+a.sas, "&")
		default:
			return tokens.authorize(request)
		}
		return nil
	}
}

// textToSign is the canonical form of a request under Shared Key.
func (a account) textToSign(request *http.Request) string {
	lines := []string{request.Method, "", "", ""} // then Content-Encoding, -Language and -Length
	if request.ContentLength > 0 {
		lines[3] = strconv.FormatInt(request.ContentLength, 10)
	}
	for _, name := range []string{"Content-Md5", "Content-Type", "Date", "If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"} {
		lines = append(lines, request.Header.Get(name))
	}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+request.Header.Get(name))
		}
	}
	lines = append(lines, "/"+a.name+request.URL.EscapedPath())
	query := request.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	return strings.Join(lines, "\n")
}

// tokenCache holds a token of Microsoft Entra ID. Some credentials run a program for each one.
type tokenCache struct {
	mu         sync.Mutex
	credential azcore.TokenCredential
	token      azcore.AccessToken
}

func (c *tokenCache) authorize(request *http.Request) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Until(c.token.ExpiresOn) < renewalLead {
		if err := c.renew(request); err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			return fmt.Errorf("no Azure credentials: set AZURE_STORAGE_CONNECTION_STRING, run `az login`, or set %s=true for a public container (%s)",
				anonymousVariable, reason)
		}
	}
	request.Header.Set("Authorization", "Bearer "+c.token.Token)
	return nil
}

func (c *tokenCache) renew(request *http.Request) (err error) {
	if c.credential == nil {
		credential, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return err
		}
		c.credential = credential
	}
	c.token, err = c.credential.GetToken(request.Context(), policy.TokenRequestOptions{Scopes: []string{tokenScope}})
	return err
}
