from foreproof.cli import main

main()
