package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// child is a process that answers a line of JSON with another, and exits when its input ends.
type child struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
}

func startChild(command *exec.Cmd) (*child, error) {
	command.Stderr = os.Stderr
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	return &child{command, input, json.NewDecoder(output)}, command.Start()
}

func (c *child) ask(request string, reply any) error {
	err := json.NewEncoder(c.input).Encode(request)
	if err == nil {
		err = c.output.Decode(reply)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.command.Path, err)
	}
	return nil
}

func (c *child) Close() error { return errors.Join(c.input.Close(), c.command.Wait()) }
