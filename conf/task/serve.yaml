# @package _global_
# Open the workbench: try, edit, improve and review the agent in a browser.
task: serve
serve:
  port: 8700 # on 127.0.0.1; 0 takes any that is free
  folder: null # for the draft and the saved cases; null is workbench/ beside evalkit.yaml
