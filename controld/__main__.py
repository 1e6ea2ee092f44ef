from controld.cli import main

main()
