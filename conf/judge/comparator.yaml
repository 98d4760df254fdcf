# Word overlap with the reference answer (ROUGE-1 F, as ADK's response_match_score).
comparator:
  threshold: 0.3  # the score that passes
