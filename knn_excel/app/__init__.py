"""The local page. A small server holds each tab's files in memory, and a process does its work."""
