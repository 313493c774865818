package amqp10

import (
	"reflect"
	"slices"
)

// Composite is a pointer to a struct that travels as a described list, one
// field an element. A field of pointer, interface, string or slice type is
// null when it is zero; fields after the last declared one are ignored.
type Composite interface{ composite() }

type isComposite struct{}

func (isComposite) composite() {}

// A kind is a descriptor in its two spellings, and the composite that it
// stands for, if any.
type kind struct {
	code  uint64
	name  Symbol
	shape reflect.Type
}

func kindOf[T any](code uint64, name Symbol) kind { return kind{code, name, reflect.TypeFor[T]()} }

var kinds = []kind{
	kindOf[Transfer](0x14, "amqp:transfer:list"),
	kindOf[Disposition](0x15, "amqp:disposition:list"),
	kindOf[Flow](0x13, "amqp:flow:list"),
	kindOf[Accepted](0x24, "amqp:accepted:list"),
	kindOf[Header](sectionHeader, "amqp:header:list"),
	kindOf[Properties](sectionProperties, "amqp:properties:list"),
	kindOf[Open](0x10, "amqp:open:list"),
	kindOf[Begin](0x11, "amqp:begin:list"),
	kindOf[Attach](0x12, "amqp:attach:list"),
	kindOf[Detach](0x16, "amqp:detach:list"),
	kindOf[End](0x17, "amqp:end:list"),
	kindOf[Close](0x18, "amqp:close:list"),
	kindOf[Error](0x1d, "amqp:error:list"),
	kindOf[Rejected](0x25, "amqp:rejected:list"),
	kindOf[Released](0x26, "amqp:released:list"),
	kindOf[Modified](0x27, "amqp:modified:list"),
	kindOf[Source](0x28, "amqp:source:list"),
	kindOf[Target](0x29, "amqp:target:list"),
	kindOf[SASLMechanisms](0x40, "amqp:sasl-mechanisms:list"),
	kindOf[SASLInit](0x41, "amqp:sasl-init:list"),
	kindOf[SASLOutcome](0x44, "amqp:sasl-outcome:list"),
	{code: sectionDeliveryAnnotations, name: "amqp:delivery-annotations:map"},
	{code: sectionAnnotations, name: "amqp:message-annotations:map"},
	{code: sectionApplicationProperties, name: "amqp:application-properties:map"},
	{code: sectionData, name: "amqp:data:binary"},
	{code: sectionSequence, name: "amqp:amqp-sequence:list"},
	{code: sectionValue, name: "amqp:amqp-value:*"},
	{code: sectionFooter, name: "amqp:footer:map"},
}

func findKind(matches func(kind) bool) kind {
	if i := slices.IndexFunc(kinds, matches); i >= 0 {
		return kinds[i]
	}
	return kind{}
}

func (d Described) kind() kind {
	code, _ := d.Descriptor.(uint64)
	name, _ := d.Descriptor.(Symbol)
	return findKind(func(k kind) bool { return k.code == code || k.name == name })
}

// Field 0 of every composite is the embedded isComposite.
const firstField = 1

func describe(c Composite) Described {
	fields := reflect.ValueOf(c).Elem()
	shape := fields.Type()
	list := make([]any, fields.NumField()-firstField)
	for i := range list {
		list[i] = fieldValue(fields.Field(firstField + i))
	}
	for len(list) > 0 && list[len(list)-1] == nil {
		list = list[:len(list)-1]
	}
	return Described{findKind(func(k kind) bool { return k.shape == shape }).code, list}
}

func fieldValue(field reflect.Value) any {
	switch field.Kind() {
	case reflect.String, reflect.Slice, reflect.Pointer:
		if field.IsZero() {
			return nil
		}
	}
	v := field.Interface()
	if _, nested := v.(Composite); !nested && field.Kind() == reflect.Pointer {
		return field.Elem().Interface()
	}
	return v
}

// resolve returns the composite that v spells, or else v itself.
func resolve(v any) (any, error) {
	described, ok := v.(Described)
	if !ok {
		return v, nil
	}
	k := described.kind()
	if k.shape == nil {
		return v, nil
	}
	list, ok := described.Value.([]any)
	if !ok {
		return nil, malformed("%s is not a list", k.name)
	}
	result := reflect.New(k.shape)
	for i, item := range list[:min(len(list), k.shape.NumField()-firstField)] {
		item, err := resolve(item)
		if err != nil {
			return nil, err
		}
		if item != nil && !setField(result.Elem().Field(firstField+i), reflect.ValueOf(item)) {
			return nil, malformed("%s: %s is a %T", k.name, k.shape.Field(firstField+i).Name, item)
		}
	}
	return result.Interface(), nil
}

func setField(field, v reflect.Value) bool {
	switch {
	case v.Type().AssignableTo(field.Type()):
		field.Set(v)
	case field.Kind() == reflect.Pointer && field.Type().Elem() == v.Type():
		field.Set(reflect.New(v.Type()))
		field.Elem().Set(v)
	default:
		return false
	}
	return true
}
