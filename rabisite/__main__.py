from rabisite.cli import main

main()
