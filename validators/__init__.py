"""The built-in validators, one per module. Modules that start with an underscore are their helpers."""
