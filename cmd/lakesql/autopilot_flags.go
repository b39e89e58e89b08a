package main

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"lakesql/server"
)

// addAutopilotFlags adds those of the commands that serve. No other command runs the autopilot.
func addAutopilotFlags(flags *pflag.FlagSet, config *server.Autopilot) {
	config.Enabled = true
	flags.Var((*onOff)(&config.Enabled), "autopilot", "whether this server keeps tables healthy by itself")
	flags.Var(&pairs{&config.Defaults}, "autopilot-default", "a policy for the tables that don't set it, such as window=22:00-06:00; repeatable")
}

// onOff is a flag that is on or off.
type onOff bool

func (o *onOff) Set(text string) error {
	switch strings.ToLower(text) {
	case "on", "true":
		*o = true
	case "off", "false":
		*o = false
	default:
		return errors.New("expected on or off")
	}
	return nil
}

func (o *onOff) String() string {
	if *o {
		return "on"
	}
	return "off"
}

func (*onOff) Type() string { return "on|off" }

// pairs is a flag that is given once for each KEY=VALUE.
type pairs struct{ values *map[string]string }

func (p *pairs) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("expected KEY=VALUE")
	} else if *p.values == nil {
		*p.values = map[string]string{}
	}
	(*p.values)[strings.TrimSpace(key)] = value
	return nil
}

func (*pairs) String() string { return "" }

func (*pairs) Type() string { return "KEY=VALUE" }
