"""Teaching a judge: its rubric is rewritten from some labels, and tested on the others."""
