"""The migration from format 1, which kept no graph, and of some forests only the measure."""
