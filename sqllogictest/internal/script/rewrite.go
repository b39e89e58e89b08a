package script

import "strings"

// Rewrite returns the script's text with new expected lines for some queries, which results names by
// their Line. Everything else, comments included, stays as it is.
func (s *Script) Rewrite(results map[int][]string) string {
	var out []string
	copied := 0
	for _, record := range s.Records {
		if expected, changed := results[record.Line]; changed {
			out = append(out, s.lines[copied:record.bodyEnd]...)
			out = append(append(out, divider), expected...)
			copied = record.end
		}
	}
	return strings.Join(append(out, s.lines[copied:]...), "\n")
}
