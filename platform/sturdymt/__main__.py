from sturdymt.cli.app import main

main()
