"""The saved encoder: its file, the versions of that file, and what a pickle holds."""
