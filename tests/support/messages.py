class ParameterRecorder(dict):
    """Supplies and records `value` for each parameter that a %-style template reads."""

    def __init__(self, value, /, **parameters):
        super().__init__(parameters)
        self.value = value

    def __missing__(self, name):
        return self.setdefault(name, self.value)
