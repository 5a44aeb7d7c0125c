package web

import "reflect"

// AnswerTypes returns the type of each question's answer.
func AnswerTypes() map[string]reflect.Type {
	types := map[string]reflect.Type{"fleet": reflect.TypeFor[fleetAnswer]()}
	for name, q := range questions {
		types[name] = q.answer
	}
	return types
}

// BundleType is what a page in one file holds.
var BundleType = reflect.TypeFor[bundle]()
