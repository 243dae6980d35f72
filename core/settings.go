package core

// settingsMessage is for the ops that read variables before there is a carrier.
var settingsMessage message

// wrongSetting begins the line that every FERN_ variable gives for a value that it cannot use.
func (m *message) wrongSetting(name, value, accepts string) *message {
	m.text("fern: ")
	m.text(name)
	m.text(" is ")
	m.quoted(value)
	m.text("; it accepts ")
	m.text(accepts)
	return m
}
