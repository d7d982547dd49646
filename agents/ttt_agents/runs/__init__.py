"""Run folders and the files in them. docs/formats.md describes each."""
