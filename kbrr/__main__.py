from kbrr.cli import main

main()
