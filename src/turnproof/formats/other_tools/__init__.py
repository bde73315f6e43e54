"""The files of other testing tools. Their assertions become checks, and code in them is never run."""
