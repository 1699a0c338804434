"""The verbs that every door calls: read, model, report, save."""
