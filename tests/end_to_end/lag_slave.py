"""A first-order lag, for PythonFMU to export."""

from pythonfmu import Fmi2Causality, Fmi2Slave, Fmi2Variability, Real


class Lag(Fmi2Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.level, self.flow, self.level0, self.rate = 0.0, 0.0, 0.0, 1.0
        self.register_variable(Real("level", causality=Fmi2Causality.output))
        self.register_variable(Real("flow", causality=Fmi2Causality.input))
        for name in ("level0", "rate"):
            self.register_variable(
                Real(name, causality=Fmi2Causality.parameter, variability=Fmi2Variability.fixed)
            )

    def exit_initialization_mode(self):
        self.level = self.level0

    def do_step(self, current_time, step_size):
        self.level += step_size * (self.flow - self.rate * self.level)
        return True
