package answer

import "testing"

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		got, want string
		same      bool
	}{
		{"12.50", "12.5", true},
		{"12.51", "12.5", false},
		{"123456789012345678.01", "123456789012345678.02", false},
		{"25.522006", "2.5522005853257337e+01", true},
		{"25.522005", "2.5522005853257337e+01", false},
		{"26", "2.5522005853257337e+01", false},
		{"NULL", "0.0000000000000000e+00", false},
		{"a ", "a", false},
	} {
		if err := Check(Rows{{c.got}}, Rows{{c.want}}); (err == nil) != c.same {
			t.Errorf("%s against %s: %v", c.got, c.want, err)
		}
	}
	if Check(Rows{{"1"}}, Rows{{"1"}, {"2"}}) == nil || Check(Rows{{"1"}}, Rows{{"1", "2"}}) == nil {
		t.Error("a missing row or column went unnoticed")
	}
}
