# The metrics of an ADK criteria file, one verdict each, with ADK's names and meaning.
criteria:
  threshold: null  # one pass mark from 0 to 1 for every metric; null: those of the file
