# A plain exam: nothing is rewritten.
kind: none
