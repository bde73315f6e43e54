"""`python -m turnproof`, for machines where the command is not on the path."""

from turnproof.cli.main import main

main()
