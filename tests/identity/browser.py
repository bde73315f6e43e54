"""Stands where the person's browser would: opens the sign-in page, and posts its form back."""

import re
import sys

import requests

page = requests.get(sys.argv[1], timeout=30).text
fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', page))
requests.post(re.search(r'action="([^"]*)"', page)[1], data=fields, timeout=30)
