// Package glob matches paths against *, ?, [a-z], [!a-z], {a,b} and **.
//
// Only ** crosses a slash. A backslash is an ordinary character: [*] matches a star.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Special holds the characters that start a wildcard.
const Special = "*?[{"

const (
	anyFolders      = "**"
	maxAlternatives = 4096
)

// Pattern is a compiled glob.
type Pattern struct {
	prefix       string
	alternatives [][]string // braces expanded, split at slashes, in path.Match's syntax
}

// Everything matches every path.
var Everything = &Pattern{alternatives: [][]string{{anyFolders}}}

// Split returns the folder before the first wildcard, with its slash, and the rest.
func Split(text string) (folder, rest string) {
	end := strings.LastIndexByte(fixedPrefix(text), '/') + 1
	return text[:end], text[end:]
}

func fixedPrefix(text string) string {
	if at := strings.IndexAny(text, Special); at >= 0 {
		return text[:at]
	}
	return text
}

// Compile parses a glob.
func Compile(text string) (*Pattern, error) {
	pattern := &Pattern{prefix: fixedPrefix(text)}
	for pending := []string{text}; len(pending) > 0; {
		next := pending[0]
		pending = pending[1:]
		if choices := expandFirstBraces(next); choices != nil {
			pending = append(pending, choices...)
		} else if segments, ok := splitSegments(next); ok {
			pattern.alternatives = append(pattern.alternatives, segments)
		} else {
			return nil, fmt.Errorf("a [...] in the pattern is malformed")
		}
		if len(pending)+len(pattern.alternatives) > maxAlternatives {
			return nil, fmt.Errorf("the pattern has more than %d alternatives", maxAlternatives)
		}
	}
	return pattern, nil
}

// expandFirstBraces returns text once for each choice in its first closed braces, or nil.
func expandFirstBraces(text string) []string {
	var cuts []int
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '[':
			i += max(strings.IndexByte(text[i:], ']'), 0)
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			choices := make([]string, len(cuts)-1)
			for k := range choices {
				choices[k] = text[:cuts[0]] + text[cuts[k]+1:cuts[k+1]] + text[i+1:]
			}
			return choices
		}
	}
	return nil
}

var toMatchSyntax = strings.NewReplacer(`\`, `\\`, "[!", "[^")

func splitSegments(text string) (segments []string, ok bool) {
	for segment := range strings.SplitSeq(toMatchSyntax.Replace(text), "/") {
		if _, err := path.Match(segment, ""); err != nil {
			return nil, false
		}
		if segment != anyFolders && strings.HasPrefix(segment, anyFolders) {
			segments = append(segments, anyFolders) // **.parquet means **/*.parquet
		}
		segments = append(segments, segment)
	}
	return segments, true
}

// Prefix returns the text that every match starts with.
func (p *Pattern) Prefix() string { return p.prefix }

// Flat reports that no match contains a slash.
func (p *Pattern) Flat() bool {
	return !slices.ContainsFunc(p.alternatives, func(segments []string) bool {
		return len(segments) > 1 || segments[0] == anyFolders
	})
}

// Matches reports whether the whole path matches.
func (p *Pattern) Matches(name string) bool {
	if p == Everything {
		return true
	}
	names := strings.Split(name, "/")
	return slices.ContainsFunc(p.alternatives, func(segments []string) bool {
		return reached(segments, names)[len(segments)]
	})
}

// MayHold reports whether a path under the folder can match.
func (p *Pattern) MayHold(folder string) bool {
	names := strings.Split(folder, "/")
	return slices.ContainsFunc(p.alternatives, func(segments []string) bool {
		return slices.Contains(reached(segments, names)[:len(segments)], true)
	})
}

// reached returns, for each count of segments, whether names can use up that
// many. Tracking all counts at once keeps many ** from taking exponential time.
func reached(segments, names []string) []bool {
	now, next := make([]bool, len(segments)+1), make([]bool, len(segments)+1)
	now[0] = true
	for _, name := range names {
		clear(next)
		for i, segment := range segments {
			switch {
			case !now[i]:
			case segment == anyFolders:
				next[i], next[i+1] = true, true
				now[i+1] = true
			default:
				if ok, _ := path.Match(segment, name); ok {
					next[i+1] = true
				}
			}
		}
		now, next = next, now
	}
	return now
}
