"""Code that runs inside a check's own interpreter and reports each test to Assay.

It is copied out of Assay, so it imports nothing from it, and it must run on Python 3.6.
"""
