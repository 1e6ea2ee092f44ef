"""controld study: a module for each published analysis."""

from controld.cli import LazyGroup

command = LazyGroup(__name__, help="Run one of the three published analyses on your own files.")
