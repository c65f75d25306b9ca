"""The command line, the assessors' app and the demo. All that they do is a call on the library."""
