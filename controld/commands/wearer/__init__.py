from controld.cli import LazyGroup

command = LazyGroup(__name__, help="List the stored wearers, change to another, or delete one.")
