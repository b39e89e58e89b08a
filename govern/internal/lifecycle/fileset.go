package lifecycle

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"lakesql/catalog"
)

const ageByKey = "lifecycle.age-by"

var (
	filesetKeys = []string{ageByKey, coldAfterKey, coldLocationKey, expireAfterKey, timeZoneKey}
	// datedFolder matches 2024-01-31, 20240131 and 2024/01/31, each part with or without a key.
	datedFolder = regexp.MustCompile(`(?:^|/)(?:\w+=)?(\d{4})(?:-|/(?:\w+=)?)?(\d\d)(?:-|/(?:\w+=)?)?(\d\d)/`)
)

// HasPolicy reports whether any lifecycle property is set.
func HasPolicy(table *catalog.Table) bool {
	for key := range table.Properties() {
		if strings.HasPrefix(key, "lifecycle.") {
			return true
		}
	}
	return false
}

// parseFileset leaves the zone nil where files go by when they were modified.
func (p *Policy) parseFileset(properties map[string]string) error {
	if err := p.checkFileset(properties); err != nil {
		return err
	} else if p.ColdAfter == nil && p.ExpireAfter == nil {
		return fmt.Errorf("set the property %s or %s", coldAfterKey, expireAfterKey)
	}
	if properties[ageByKey] != "folder" {
		p.zone = nil
	} else if p.zone == nil {
		return errors.New("a folder's date holds no time zone, so " + timeZoneKey + " must say which one it is in, such as 'UTC'")
	}
	return nil
}

func (p *Policy) checkFileset(properties map[string]string) error {
	if err := p.parseAges(properties, filesetKeys); err != nil {
		return err
	} else if by := properties[ageByKey]; !slices.Contains([]string{"", "modified", "folder"}, by) {
		return fmt.Errorf("%s is %q, but must be 'modified' or 'folder'", ageByKey, by)
	} else if zone := properties[timeZoneKey]; zone != "" {
		return p.findZone(zone)
	}
	return nil
}

// FileEnd returns the moment from which a fileset's file ages: when it was modified, or when the day of its folder ended.
func (p *Policy) FileEnd(file catalog.FilesetFile) (end time.Time, hasEnd bool) {
	if p.zone == nil {
		return file.Modified, !file.Modified.IsZero()
	}
	match := datedFolder.FindStringSubmatch(file.Path)
	if match == nil {
		return end, false
	}
	day, err := time.ParseInLocation("20060102", strings.Join(match[1:], ""), p.zone)
	return day.AddDate(0, 0, 1), err == nil
}
