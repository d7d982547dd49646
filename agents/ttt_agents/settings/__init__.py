"""Reading settings from YAML files, dicts and `--set`, with errors that name the line or flag at fault.

Begin with `RawConfig` in `raw.py`, which gathers the values and their origins. `yaml_text.py` parses a file, and
`fields.py` has the pydantic types that convert and validate values. The settings themselves are declared in
`training/config.py` and `learners/settings.py`.
"""
