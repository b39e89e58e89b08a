package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"lakesql/catalog"
)

// configFile holds the keys that are no flag, and then all others.
type configFile struct {
	Catalogs           []catalog.Attachment         `yaml:"catalogs"`
	CatalogProperties  map[string]string            `yaml:"catalog-properties"`
	AutopilotDatabases map[string]map[string]string `yaml:"autopilot-databases"`
	Flags              map[string]yaml.Node         `yaml:",inline"`
}

// applyConfigFile sets the flags that have no value yet. One file serves all commands, so it may hold the flags of any.
func (s *settings) applyConfigFile(cmd *cobra.Command) error {
	text, err := os.ReadFile(s.configFile)
	if err != nil {
		return errors.Unwrap(err)
	}
	var file configFile
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.config.Attached, s.config.CatalogProperties = file.Catalogs, file.CatalogProperties
	s.config.Autopilot.Databases = file.AutopilotDatabases
	known := configKeys(cmd.Root())
	for _, key := range slices.Sorted(maps.Keys(file.Flags)) {
		node := file.Flags[key]
		if !slices.Contains(known, key) {
			return fmt.Errorf("line %d: unknown key %q; the keys are %s", node.Line, key, strings.Join(known, ", "))
		}
		if flag := cmd.Flags().Lookup(key); flag != nil && !flag.Changed {
			if err := setFlag(cmd.Flags(), flag, &node); err != nil {
				return fmt.Errorf("line %d: %w", node.Line, err)
			}
		}
	}
	return nil
}

func configKeys(root *cobra.Command) []string {
	keys := []string{"catalogs", "catalog-properties", "autopilot-databases"}
	for _, cmd := range root.Commands() {
		if cmd.Flags().Lookup("config") == nil {
			continue
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if isSetting(flag) && flag.Name != "config" {
				keys = append(keys, flag.Name)
			}
		})
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func setFlag(flags *pflag.FlagSet, flag *pflag.Flag, node *yaml.Node) error {
	values := []*yaml.Node{node}
	_, isList := flag.Value.(pflag.SliceValue)
	_, isPairs := flag.Value.(*pairs)
	if (isList || isPairs) && node.Kind == yaml.SequenceNode {
		values = node.Content
	} else if isPairs && node.Kind == yaml.MappingNode {
		values = nil
		for pair := range slices.Chunk(node.Content, 2) {
			values = append(values, &yaml.Node{Kind: pair[1].Kind, Tag: pair[1].Tag, Value: pair[0].Value + "=" + pair[1].Value})
		}
	}
	for _, value := range values {
		if value.Kind != yaml.ScalarNode || value.Tag == "!!null" {
			return fmt.Errorf("%s takes a plain value", flag.Name)
		}
		if err := flags.Set(flag.Name, value.Value); err != nil {
			return err
		}
	}
	return nil
}
