from copysum.cli.main import main

main()
