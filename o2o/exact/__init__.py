"""The tabular and linear algorithms that carry the papers' guarantees, in NumPy and float64.

Everything runs many independent trials at once. In shapes, T is trials, H stages, S states and A actions.
"""
