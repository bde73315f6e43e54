"""Tables, whether they come as delimited text, workbooks or JSON records."""
