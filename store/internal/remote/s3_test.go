package remote

import "testing"

func TestAddressesOfObjects(t *testing.T) {
	for url, want := range map[string]string{
		"s3://shaders/a b?region=eu-west-1":           "https://shaders.s3.eu-west-1.amazonaws.com/a%20b/v1/x",
		"s3://shaders.example?region=cn-north-1":      "https://s3.cn-north-1.amazonaws.com.cn/shaders.example/v1/x",
		"s3://shaders/a/?endpoint=http://127.0.0.1:1": "http://127.0.0.1:1/shaders/a/v1/x",
	} {
		server, _, err := Open(url, func(string) string { return "" }, 0) // It connects to nothing.
		if err != nil {
			t.Fatal(err)
		}
		s := server.(*s3Server)
		if got := s.address(*s.region.Load(), "v1/x"); got != want {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}
