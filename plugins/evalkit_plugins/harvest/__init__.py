"""From production rows to the next exam: group, rebuild, judge, replace personal data, write."""
