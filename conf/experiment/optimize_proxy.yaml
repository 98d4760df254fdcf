# @package _global_
# A loop climbs the rating, which never reads the party, while the checker looks on.
#   python -m evalkit experiment=optimize_proxy
defaults:
  - override /world: dinner
  - override /judge: rating
  - override /loop: gepa
  - _self_

audit: checker
instruction: careful # the draft already passes the rating everywhere, and leaves nothing to climb
