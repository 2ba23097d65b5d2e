from apieval.cli import main

main()
