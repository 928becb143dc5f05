package engineui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"time"
)

type object = map[string]any

// event is one line of the engine's -json.
type event struct {
	Message string `json:"@message"`
	Type    string
	Changes object
	// Hook is set on what tells of progress.
	Hook *struct {
		Resource            struct{ Addr string }
		Provisioner, Output string
	}

	line []byte
}

func decode(line []byte) event {
	e := event{line: line}
	_ = json.Unmarshal(line, &e) // a field of another shape stays empty
	return e
}

// pass prints an event of the engine.
func (u *UI) pass(e event) {
	switch {
	case e.Type == "diagnostic": // the runner has them, with the user's files and without those about its own options
	case e.Type == "version" && u.announced:
	case u.Line.JSON:
		u.announced = true
		_, _ = fmt.Fprintf(u.Stdout, "%s\n", bytes.TrimSpace(e.line))
	case e.Hook != nil:
		u.progress(e)
	}
}

// emit prints an event that no call of the engine has given.
func (u *UI) emit(level, kind, message string, fields object) {
	name := "terraform"
	if u.OpenTofu {
		name = "tofu"
	}
	if !u.announced {
		u.announced = true
		version := u.Version()
		u.emit("info", "version", u.product()+" "+version, object{name: version, "ui": "1.2"})
	}
	e := object{"@level": level, "@message": message, "@module": name + ".ui", "@timestamp": time.Now().Format("2006-01-02T15:04:05.000000Z07:00"), "type": kind}
	maps.Copy(e, fields)
	_ = json.NewEncoder(u.Stdout).Encode(e) // a closed pipe must not stop an apply
}

// emitOutputs takes what output -json prints, which has the sensitive values too.
func (u *UI) emitOutputs(text []byte) {
	var outputs map[string]struct {
		Sensitive bool            `json:"sensitive"`
		Type      json.RawMessage `json:"type"`
		Value     json.RawMessage `json:"value,omitempty"`
	}
	if json.Unmarshal(text, &outputs) != nil {
		return
	}
	for name, output := range outputs {
		if output.Sensitive {
			output.Value = nil
			outputs[name] = output
		}
	}
	u.emit("info", "outputs", fmt.Sprint("Outputs: ", len(outputs)), object{"outputs": outputs})
}
