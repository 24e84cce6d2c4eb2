"""The way in for external responses: those that were made elsewhere, in whatever shape.

It runs one way. `sources` gives rows, `fields` names what each holds, and `examples` and `joining` make examples
and responses of that. `pipeline` takes these steps in order.
"""
