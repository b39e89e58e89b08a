package azurestore

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSecretsStayWithTheirAccount(t *testing.T) {
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "DefaultEndpointsProtocol=https;AccountName=ours;AccountKey=a2V5;SharedAccessSignature=sig=x")
	for _, host := range []string{"", "ours.dfs.core.windows.net", "ours.blob.core.windows.net"} {
		found, err := accountAt(host)
		require.NoError(t, err)
		require.Equal(t, account{name: "ours", suffix: publicCloud, endpoint: "https://ours.blob.core.windows.net", key: []byte("key"), sas: "sig=x"}, found)
	}
	found, err := accountAt("theirs.dfs.core.chinacloudapi.cn")
	require.NoError(t, err)
	require.Equal(t, account{name: "theirs", suffix: "core.chinacloudapi.cn", endpoint: "https://theirs.blob.core.chinacloudapi.cn"}, found)

	for _, host := range []string{"ours.blob.example.com", "ours.dfs.core.windows.net.example.com", "localhost"} {
		_, err := accountAt(host)
		require.ErrorContains(t, err, "the host must have the form")
	}
}
