"""The Excel add-in. Nothing here imports xlwings, which ends hidden Excel processes as it exits."""
