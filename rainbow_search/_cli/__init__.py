"""The rainbow-search command. docs/command-line.md describes it."""
