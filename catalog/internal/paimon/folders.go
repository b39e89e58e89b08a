package paimon

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"lakesql/catalog/internal/fileio"
	"lakesql/internal/types"
)

const postponedBucket = -2

var plainText = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// locate returns the URL of a file in a candidate's bucket. Writers and options
// differ on how some values are spelled in a folder's name, so those are looked for.
func (p *planner) locate(ctx context.Context, c *candidate, name string) (string, error) {
	root, bucket := p.table.location, fmt.Sprintf("/bucket-%d/", c.Bucket)
	if c.Bucket == postponedBucket {
		bucket = "/bucket-postpone/"
	}
	if folder := strings.Trim(p.schema.Options["data-file.path-directory"], "/"); folder != "" {
		root += "/" + folder
	}
	spellings, isSure := p.spellings(root, c.partition)
	if isSure {
		return spellings[0] + bucket + name, nil
	}
	// A bucket's folder is remembered for each file, since two writers may have spelled it differently.
	key := root + bucket + name
	for _, folder := range append(spellings, root) {
		if url, found := p.table.files.Get(key); found {
			return url.(string), nil
		}
		found := ""
		for object, err := range p.table.io.List(ctx, folder) {
			if err != nil {
				return "", err
			}
			other := root + "/" + fileio.Base(fileio.Parent(object.URL)) + "/" + fileio.Base(object.URL)
			if p.table.files.Put(other, object.URL, int64(len(other)+len(object.URL))); other == key {
				found = object.URL
			}
		}
		if found != "" {
			return found, nil
		}
	}
	return "", fmt.Errorf("its file %s is missing", name)
}

// spellings returns the likely folders of a partition: with dates as days since 1970, and as text.
func (p *planner) spellings(root string, partition []types.Value) (folders []string, isSure bool) {
	asDays, asText := root, root
	isSure = true
	for i, value := range partition {
		text := value.String()
		if value.Null || value.Type.IsText() && strings.TrimSpace(text) == "" {
			text = cmp.Or(p.schema.Options["partition.default-name"], "__DEFAULT_PARTITION__")
		}
		name := p.schema.PartitionKeys[i]
		isSure = isSure && !value.Null && (value.Type.Kind == types.Int || value.Type.Kind == types.String && value.S != "") && plainText.MatchString(name+text)
		if !plainText.MatchString(name + text) {
			return nil, false
		} else if asText += "/" + name + "=" + text; value.Type.Kind == types.Date && !value.Null {
			text = fmt.Sprint(value.N.Int64())
		}
		asDays += "/" + name + "=" + text
	}
	return []string{asDays, asText}, isSure
}
