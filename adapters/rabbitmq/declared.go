package rabbitmq

// DeclaredType implements [adapters.Declared].
func (Adapter) DeclaredType() string { return Classic }
